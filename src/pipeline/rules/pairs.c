#include "pipeline/rules/pairs.h"

struct paired_track {
    VEC(struct pair_key) open;
    uint32_t stream; // of the last begin
};

struct held_begin {
    struct event event; // its kind is EVENT_END while the place is free
    struct buffer details;
    struct pair_key key;
    size_t next; // of its key, or among the free ones; one more than the index
};

static bool is_same(struct pair_key a, struct pair_key b) {
    return a.rule == b.rule && a.stem == b.stem;
}

// Its details stay where they are.
static struct event take_last(struct batch *out) {
    return out->events.at[--out->events.count];
}

static void hold(struct pairs *pairs, struct pair_key key, struct event begin) {
    size_t number = pairs->first_free ? pairs->first_free : pairs->held.count + 1;
    struct held_begin *held = vec_slot(&pairs->held, number - 1);
    pairs->first_free = held->next;
    held->event = begin;
    held->key = key;
    held->details.count = 0;
    buffer_add(&held->details, begin.details, begin.details_size);
    held->event.details = (const struct detail *)held->details.at;
    held->next = map_get(&pairs->open, (uintptr_t)key.rule, pack_pair(key.stem, begin.track));
    map_put(&pairs->open, (uintptr_t)key.rule, pack_pair(key.stem, begin.track), number);
}

void pairs_begin(struct pairs *pairs, struct pair_key key, uint32_t stream, struct batch *out) {
    struct paired_track *track = vec_slot(&pairs->tracks, vec_last(&out->events)->track);
    track->stream = stream;
    if (unlikely(pairs->holds_begins))
        return hold(pairs, key, take_last(out));
    *vec_add(&track->open) = key;
}

static void mark_stray(struct pairs *pairs, struct event *end) {
    end->kind = EVENT_STRAY_END;
    pairs->stray_ends++;
}

static void release(struct pairs *pairs, struct held_begin *held) {
    held->event.kind = EVENT_END;
    held->next = pairs->first_free;
    pairs->first_free = held - pairs->held.at + 1;
}

static void complete(struct pairs *pairs, struct pair_key key, struct batch *out) {
    uint64_t place = pack_pair(key.stem, vec_last(&out->events)->track);
    size_t number = map_get(&pairs->open, (uintptr_t)key.rule, place);
    if (!number)
        return mark_stray(pairs, vec_last(&out->events));
    struct held_begin *held = &pairs->held.at[number - 1];
    struct event end = take_last(out);
    buffer_add(&held->details, end.details, end.details_size);
    held->event.details = (const struct detail *)held->details.at;
    held->event.details_size = held->details.count;
    struct event *whole = batch_copy(out, &held->event);
    whole->kind = EVENT_COMPLETE;
    whole->dur = MAX(subtract_clamped(end.ts, whole->ts), 0);
    whole->flags |= end.flags & EVENT_HAS_RESULT;
    map_put(&pairs->open, (uintptr_t)key.rule, place, held->next);
    release(pairs, held);
}

void pairs_end(struct pairs *pairs, struct pair_key key, struct batch *out) {
    enum { MAX_SEARCH = 64 }; // in a deeper stack, reading again is the quicker way to tell
    if (unlikely(pairs->holds_begins))
        return complete(pairs, key, out);
    struct event *end = vec_last(&out->events);
    struct paired_track *track = vec_slot(&pairs->tracks, end->track);
    if (likely(track->open.count && is_same(*vec_last(&track->open), key))) {
        track->open.count--;
        return;
    }
    mark_stray(pairs, end);
    pairs->found_overlap |= track->open.count > MAX_SEARCH;
    for (size_t i = 0; i < track->open.count && !pairs->found_overlap; i++)
        pairs->found_overlap = is_same(track->open.at[i], key);
}

static void add_unfinished_end(struct batch *out, uint32_t track, int64_t ts) {
    struct event *end = batch_start(out, EVENT_END, ts);
    end->flags = EVENT_UNFINISHED;
    end->track = track;
}

void pairs_gap(struct pairs *pairs, uint32_t stream, int64_t ts, struct batch *out) {
    vec_each (track, &pairs->tracks)
        for (; track->stream == stream && track->open.count; track->open.count--)
            add_unfinished_end(out, track - pairs->tracks.at, ts);
    vec_each (held, &pairs->held) {
        if (held->event.kind != EVENT_BEGIN || pairs->tracks.at[held->event.track].stream != stream)
            continue;
        batch_copy(out, &held->event);
        add_unfinished_end(out, held->event.track, MAX(ts, held->event.ts));
        map_put(&pairs->open, (uintptr_t)held->key.rule,
                pack_pair(held->key.stem, held->event.track), 0);
        release(pairs, held);
    }
}

void pairs_flush(struct pairs *pairs, struct batch *out) {
    for (; pairs->flushed < pairs->held.count && !batch_is_full(out); pairs->flushed++)
        if (pairs->held.at[pairs->flushed].event.kind == EVENT_BEGIN)
            batch_borrow(out, &pairs->held.at[pairs->flushed].event);
}

void pairs_deinit(struct pairs *pairs) {
    vec_each (track, &pairs->tracks)
        vec_deinit(&track->open);
    vec_each (held, &pairs->held)
        buffer_deinit(&held->details);
    vec_deinit(&pairs->tracks);
    vec_deinit(&pairs->held);
    map_deinit(&pairs->open);
}
