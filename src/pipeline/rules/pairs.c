#include "pipeline/rules/pairs.h"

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

static void end_held(struct pairs *pairs, struct batch *out) {
    size_t number =
        map_get(&pairs->open, vec_last(&out->events)->key, vec_last(&out->events)->track);
    if (!number)
        return mark_stray(pairs, vec_last(&out->events));
    struct held_begin *held = &pairs->held.at[number - 1];
    struct event end = take_last(out);
    if (end.flags & EVENT_UNFINISHED)
        abandon(held, end.ts, out);
    else
        join(held, &end, out);
    release(pairs, held, held->next);
}

void pairs_redo(struct pairs *pairs, const struct event *event, struct batch *out) {
    bool is_paired = event->key && !(event->flags & EVENT_KEYED);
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

void pairs_begin(struct pairs *pairs, uint64_t key, uint32_t stream, struct batch *out) {
    struct paired_track *track = vec_slot(&pairs->tracks, vec_last(&out->events)->track);
    track->stream = stream;
    vec_last(&out->events)->key = key;
    if (unlikely(pairs->state == PAIRS_HELD))
        return hold(pairs, take_last(out));
    *vec_add(&track->open) = key;
}

static bool may_be_open(const struct paired_track *track, uint64_t key) {
    enum { MAX_SEARCH = 64 }; // in a deeper stack, holding is the quicker way to tell
    for (size_t i = 0; i < MIN(track->open.count, MAX_SEARCH); i++)
        if (track->open.at[i] == key)
            return true;
    return track->open.count > MAX_SEARCH;
}

void pairs_end(struct pairs *pairs, uint64_t key, struct batch *out) {
    struct event *end = vec_last(&out->events);
    end->key = key;
    if (unlikely(pairs->state == PAIRS_HELD))
        return end_held(pairs, out);
    struct paired_track *track = vec_slot(&pairs->tracks, end->track);
    if (likely(track->open.count && *vec_last(&track->open) == key))
        track->open.count--;
    else if (may_be_open(track, key))
        pairs->state = PAIRS_OVERLAP;
    else
        mark_stray(pairs, end);
}

void pairs_gap(struct pairs *pairs, uint32_t stream, int64_t ts, struct batch *out) {
    if (pairs->state != PAIRS_HELD)
        vec_each (track, &pairs->tracks)
            for (; track->stream == stream && track->open.count; track->open.count--)
                add_unfinished_end(out, track - pairs->tracks.at, *vec_last(&track->open), ts);
    vec_each (held, &pairs->held) {
        if (held->event.kind != EVENT_BEGIN || pairs->tracks.at[held->event.track].stream != stream)
            continue;
        abandon(held, ts, out);
        release(pairs, held, 0);
    }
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
