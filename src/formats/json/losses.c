#include "formats/json/losses.h"

#include "formats/json/repair.h"
#include "model/gaps.h"
#include "model/sweep.h"

// Cutting.

static bool is_edge(const struct event *event) {
    return event->kind <= EVENT_END && !(event->flags & EVENT_ENDLESS);
}

static bool awaits_cut(const struct json_losses *l, const struct lossy_track *track) {
    return track->has_lost || (track->is_used && track->anywhere != l->anywhere);
}

static void cut(const struct json_losses *l, uint32_t track, int64_t ts, struct batch *out) {
    if (l->decoder->lookup.request.catalog->tracks.at[track].kind == TRACK_KEYS)
        batch_cut_async_spans(out, track, 0, ts);
    else
        batch_cut_spans(out, track, ts);
}

static ALWAYS_INLINE void note(const struct json_losses *l, const struct event *event) {
    struct lossy_track *track = &l->tracks.at[event->track];
    if (is_edge(event))
        *track = (struct lossy_track){event->ts, l->anywhere, .is_used = true};
    else
        track->last_ts = add_clamped(event->ts, event->kind == EVENT_COMPLETE ? event->dur : 0);
}

// Puts the cuts among the events that have not been followed yet.
static NOINLINE void add_cuts(struct json_losses *l, struct batch *out) {
    VEC(struct event) rest = {0};
    for (size_t i = l->followed; i < out->events.count; i++)
        *vec_add(&rest) = out->events.at[i];
    out->events.count = l->followed;
    vec_each (event, &rest) {
        const struct lossy_track *track = &l->tracks.at[event->track];
        if (is_edge(event) && awaits_cut(l, track)) {
            if (track->is_used)
                cut(l, event->track, track->last_ts, out);
            cut(l, event->track, event->ts, out);
        }
        if (is_edge(event) || !awaits_cut(l, track))
            note(l, event);
        batch_borrow(out, event);
    }
    vec_deinit(&rest);
}

static void follow(struct json_losses *l, struct batch *out) {
    (void)vec_slot(&l->tracks, l->decoder->lookup.request.catalog->tracks.count);
    if (unlikely(l->has_any))
        add_cuts(l, out);
    else
        for (size_t i = l->followed, count = out->events.count; i < count; i++)
            note(l, &out->events.at[i]);
    l->followed = out->events.count;
}

void json_losses_end_batch(struct json_losses *l, struct batch *out) {
    follow(l, out);
    l->followed = 0;
}

void json_losses_finish(struct json_losses *l, struct batch *out) {
    follow(l, out);
    vec_each (track, &l->tracks)
        if (track->is_used && awaits_cut(l, track))
            cut(l, track - l->tracks.at, track->last_ts, out);
    l->followed = out->events.count;
}

// Judging what was lost.

static bool is_async(const struct json_record *record) {
    return json_phase_pairs_by_id(record->phase);
}

void json_lose_anything(struct json_losses *l, struct batch *out) {
    follow(l, out);
    l->anywhere++;
    l->has_any = true;
}

void json_lose_record(struct json_losses *l, const struct json_record *record, struct batch *out) {
    if (!record_has(record, MEMBER_PH) || record->is_torn)
        return json_lose_anything(l, out);
    if (!json_phase_pairs(record->phase))
        return;
    enum json_scope scope = is_async(record) ? json_async_scope(record) : SCOPE_THREAD_SPANS;
    uint32_t track = json_owner(&l->decoder->lookup, record, scope).id;
    follow(l, out);
    l->tracks.at[track].has_lost = l->has_any = true;
}

// Other kinds of event stay skipped, since nothing else depends on them. Async events pair by name
// and category, so a guess at those will not do.
static void take_repaired(struct json_losses *l, const struct repaired_event *event,
                          struct batch *out) {
    SCOPED(json_scanner_deinit) struct json_scanner s = {0};
    struct json_record record;
    json_record_init(&record);
    json_scan(&s, buffer_text(&event->text));
    json_read_record(&s, s.start, &record);
    if (s.failed_at)
        json_lose_anything(l, out);
    else if (!json_phase_pairs(record.phase) || (event->has_guess && is_async(&record)) ||
             json_decode(l->decoder, &s, &record, out))
        json_lose_record(l, &record, out);
}

// A line that the program has logged into its trace, say, is not what is left of an event.
static struct text skip_prose(struct text text) {
    size_t size = 0;
    while (size < text.size && !strchr("\"{}", text.at[size]) &&
           ((uint8_t)text.at[size] >= ' ' || json_is_space(text.at[size])))
        size++;
    return text_skip(text, size);
}

void json_lose_text(struct json_losses *l, struct text skipped, struct batch *out) {
    struct repaired_event repaired = {0};
    while ((skipped = skip_prose(skipped)).size && json_repair(&skipped, &repaired))
        take_repaired(l, &repaired, out);
    if (skipped.size)
        json_lose_anything(l, out);
    buffer_deinit(&repaired.text);
}

void json_losses_forget(struct json_losses *l, const struct marks *marks) {
    for (size_t id = 0; id < MIN(l->tracks.count, marks->catalog->tracks.count); id++)
        if (!marks->tracks[id])
            l->tracks.at[id] = (struct lossy_track){0};
}

void json_losses_deinit(struct json_losses *l) {
    vec_deinit(&l->tracks);
}
