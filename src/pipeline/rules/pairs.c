#include "pipeline/rules/pairs.h"

enum { MAX_SEARCH = 64 };   // in a deeper stack, holding is the quicker way to tell
enum { BACKDATED_KEY = 2 }; // of a cut that closes no begin in particular

struct held_begin {
    struct event event; // its kind is EVENT_END while the place is free
    struct buffer details;
    size_t next; // of its key, or among the free ones; one more than the index
};

static void mark_stray(struct pairs *pairs, struct event *end) {
    end->kind = EVENT_STRAY_END;
    pairs->stray_ends++;
}

static void add_unfinished_end(struct batch *out, uint32_t track, uint64_t key, int64_t ts) {
    struct event *end = batch_start(out, EVENT_END, ts);
    end->flags = EVENT_UNFINISHED;
    end->track = track;
    end->key = key;
}

// Holding.

// Its details stay where they are.
static struct event take_last(struct batch *out) {
    return out->events.at[--out->events.count];
}

static void hold(struct pairs *pairs, struct event begin) {
    size_t number = pairs->first_free ? pairs->first_free : pairs->held.count + 1;
    struct held_begin *held = vec_slot(&pairs->held, number - 1);
    pairs->first_free = held->next;
    held->event = begin;
    held->details.count = 0;
    buffer_add(&held->details, begin.details, begin.details_size);
    held->event.details = (const struct detail *)held->details.at;
    held->next = map_get(&pairs->open, begin.key, begin.track);
    map_put(&pairs->open, begin.key, begin.track, number);
    if (begin.key & FRAME_BIT)
        *vec_add(&vec_slot(&pairs->tracks, begin.track)->open) = begin.key;
}

static void release(struct pairs *pairs, struct held_begin *held, size_t next_of_key) {
    map_put(&pairs->open, held->event.key, held->event.track, next_of_key);
    held->event.kind = EVENT_END;
    held->next = pairs->first_free;
    pairs->first_free = held - pairs->held.at + 1;
}

static void abandon(struct held_begin *held, int64_t ts, struct batch *out) {
    batch_copy(out, &held->event);
    add_unfinished_end(out, held->event.track, 0, MAX(ts, held->event.ts));
    vec_last(&out->events)->flags |= held->event.flags & EVENT_ONLY_FOR_CLOCKS;
}

static void join(struct held_begin *held, const struct event *end, struct batch *out) {
    buffer_add(&held->details, end->details, end->details_size);
    held->event.details = (const struct detail *)held->details.at;
    held->event.details_size = held->details.count;
    struct event *whole = batch_copy(out, &held->event);
    whole->kind = EVENT_COMPLETE;
    whole->dur = MAX(subtract_clamped(end->ts, whole->ts), 0);
    whole->flags |= end->flags & EVENT_HAS_RESULT;
}

// Abandons the frames inside the one that ends.
static void unwind_held(struct pairs *pairs, const struct event *end, struct batch *out) {
    struct paired_track *track = &pairs->tracks.at[end->track];
    for (uint64_t key; (key = track->open.at[--track->open.count]) != end->key;) {
        struct held_begin *held = &pairs->held.at[map_get(&pairs->open, key, end->track) - 1];
        abandon(held, end->ts, out);
        release(pairs, held, held->next);
    }
}

static void end_held(struct pairs *pairs, struct batch *out) {
    size_t number =
        map_get(&pairs->open, vec_last(&out->events)->key, vec_last(&out->events)->track);
    if (!number)
        return mark_stray(pairs, vec_last(&out->events));
    struct held_begin *held = &pairs->held.at[number - 1];
    struct event end = take_last(out);
    if (end.key & FRAME_BIT)
        unwind_held(pairs, &end, out);
    if (end.flags & EVENT_UNFINISHED)
        abandon(held, end.ts, out);
    else
        join(held, &end, out);
    release(pairs, held, held->next);
}

void pairs_start_holding(struct pairs *pairs) {
    pairs->state = PAIRS_HELD;
    vec_each (track, &pairs->tracks)
        track->open.count = 0;
}

void pairs_redo(struct pairs *pairs, const struct event *event, struct batch *out) {
    bool is_paired = event->key && !(event->flags & EVENT_KEYED);
    if (event->key == BACKDATED_KEY && event_cuts_spans(event))
        return;
    if (is_paired && event->kind == EVENT_BEGIN)
        return hold(pairs, *event);
    batch_borrow(out, event);
    if (is_paired && event->kind == EVENT_END)
        end_held(pairs, out);
}

void pairs_flush(struct pairs *pairs, struct batch *out) {
    for (; pairs->flushed < pairs->held.count && !batch_is_full(out); pairs->flushed++)
        if (pairs->held.at[pairs->flushed].event.kind == EVENT_BEGIN)
            batch_borrow(out, &pairs->held.at[pairs->flushed].event);
}

// Either way.

static uint32_t source_of(const struct pairs *pairs, const struct event *raw) {
    return pairs->catalog->classes.at[raw->class].source;
}

static struct paired_track *enter_track(struct pairs *pairs, const struct event *raw,
                                        const struct event *made) {
    struct paired_track *track = vec_slot(&pairs->tracks, made->track);
    if (likely(track->stream == raw->track))
        return track;
    track->has_several_streams |= track->stream != 0;
    track->stream = raw->track;
    track->source = source_of(pairs, raw);
    *vec_slot(&pairs->has_spans, raw->track) = true;
    return track;
}

void pairs_begin(struct pairs *pairs, uint64_t key, const struct event *raw, struct batch *out) {
    struct paired_track *track = enter_track(pairs, raw, vec_last(&out->events));
    vec_last(&out->events)->key = key;
    if (unlikely(pairs->state == PAIRS_HELD))
        return hold(pairs, take_last(out));
    *vec_add(&track->open) = key;
}

static bool may_be_open(const struct paired_track *track, uint64_t key) {
    for (size_t i = 0; i < MIN(track->open.count, MAX_SEARCH); i++)
        if (track->open.at[i] == key)
            return true;
    return track->open.count > MAX_SEARCH;
}

bool pairs_is_open(const struct pairs *pairs, uint32_t track, uint64_t key) {
    if (pairs->state == PAIRS_HELD)
        return map_get(&pairs->open, key, track);
    return track < pairs->tracks.count && may_be_open(&pairs->tracks.at[track], key);
}

// False unless only frames lie between the top and the frame that the last event of `out` ends.
static bool unwind(struct paired_track *track, struct batch *out) {
    uint64_t key = vec_last(&out->events)->key;
    size_t depth = track->open.count;
    while (depth && track->open.at[depth - 1] != key && track->open.at[depth - 1] & FRAME_BIT &&
           track->open.count - depth < MAX_SEARCH)
        depth--;
    if (!(key & FRAME_BIT) || depth == 0 || track->open.at[depth - 1] != key)
        return false;
    struct event end = take_last(out);
    for (; track->open.count > depth; track->open.count--)
        add_unfinished_end(out, end.track, *vec_last(&track->open), end.ts);
    track->open.count--;
    batch_borrow(out, &end);
    return true;
}

void pairs_end(struct pairs *pairs, uint64_t key, const struct event *raw, struct batch *out) {
    struct event *end = vec_last(&out->events);
    struct paired_track *track = enter_track(pairs, raw, end);
    end->key = key;
    if (unlikely(pairs->state == PAIRS_HELD))
        return end_held(pairs, out);
    if (likely(track->open.count && *vec_last(&track->open) == key))
        track->open.count--;
    else if (unwind(track, out))
        return;
    else if (may_be_open(track, key))
        pairs->state = PAIRS_OVERLAP;
    else
        mark_stray(pairs, end);
}

void pairs_count_keyed(struct pairs *pairs, const struct event *raw, const struct event *made) {
    uint32_t open = (uint32_t)map_get(&pairs->keyed, made->key, made->track);
    open = made->kind == EVENT_BEGIN ? open + 1 : open - (open > 0);
    map_put(&pairs->keyed, made->key, made->track,
            open ? pack_pair(source_of(pairs, raw), open) : 0);
    *vec_slot(&pairs->has_spans, raw->track) = true;
}

// Gaps.

// A stream of logs, say, has lost no other stream's ends.
static bool may_hide_ends(const struct pairs *pairs, struct gap gap) {
    return !gap.stream || (gap.stream < pairs->has_spans.count && pairs->has_spans.at[gap.stream]);
}

static bool is_exposed(const struct pairs *pairs, struct gap gap, uint32_t id) {
    const struct paired_track *track = &pairs->tracks.at[id];
    if (track->source != gap.source || !may_hide_ends(pairs, gap))
        return false;
    bool is_streams_own = gap.stream && id == track->stream;
    return track->stream == gap.stream || (!is_streams_own && !track->is_of_one_cpu &&
                                           (gap.is_of_cpu || track->has_several_streams));
}

// A thread that has gone on in another stream may have ended spans there that began in the gap. The
// cut goes back to the gap's start for those, and the next stage puts it in its place.
static void cut_nested(struct paired_track *track, uint32_t id, struct gap gap, struct batch *out) {
    if (track->stream != gap.stream && gap.since < gap.until)
        batch_cut_spans(out, id, gap.since)->key = BACKDATED_KEY;
    for (; track->open.count; track->open.count--)
        batch_cut_spans(out, id, gap.until)->key = *vec_last(&track->open);
}

static void cut_keyed(struct pairs *pairs, struct gap gap, struct batch *out) {
    struct map others = {0};
    map_each (span, &pairs->keyed) {
        if (span->value >> 32 != gap.source) {
            map_put(&others, span->a, span->b, span->value);
            continue;
        }
        for (uint32_t open = (uint32_t)span->value; open; open--) {
            add_unfinished_end(out, span->b, span->a, gap.until);
            vec_last(&out->events)->flags |= EVENT_KEYED;
        }
    }
    map_deinit(&pairs->keyed);
    pairs->keyed = others;
}

void pairs_gap(struct pairs *pairs, struct gap gap, struct batch *out) {
    for (uint32_t id = 0; id < pairs->tracks.count; id++) {
        if (!is_exposed(pairs, gap, id))
            continue;
        if (pairs->state != PAIRS_HELD)
            cut_nested(&pairs->tracks.at[id], id, gap, out);
        pairs->tracks.at[id].open.count = 0;
    }
    vec_each (held, &pairs->held) {
        if (held->event.kind != EVENT_BEGIN || !is_exposed(pairs, gap, held->event.track))
            continue;
        abandon(held, gap.until, out);
        release(pairs, held, 0);
    }
    if (may_hide_ends(pairs, gap))
        cut_keyed(pairs, gap, out);
}

void pairs_deinit(struct pairs *pairs) {
    vec_each (track, &pairs->tracks)
        vec_deinit(&track->open);
    vec_each (held, &pairs->held)
        buffer_deinit(&held->details);
    vec_deinit(&pairs->tracks);
    vec_deinit(&pairs->held);
    vec_deinit(&pairs->has_spans);
    map_deinit(&pairs->keyed);
    map_deinit(&pairs->open);
}
