#include "pipeline/rules/holder.h"

struct holder_track {
    VEC(uint64_t) frames;  // the keys of those that are open
    VEC(int64_t) gap_ends; // so far
};

struct held_begin {
    struct event event; // its kind is EVENT_END while the place is free
    struct buffer details;
    size_t gaps_before;
    size_t next; // of its key, or among the free ones; one more than the index
};

// Holding.

static void hold(struct holder *h, const struct event *begin) {
    size_t number = h->first_free ? h->first_free : h->held.count + 1;
    struct held_begin *held = vec_slot(&h->held, number - 1);
    struct holder_track *track = vec_slot(&h->tracks, begin->track);
    h->first_free = held->next;
    held->event = *begin;
    held->details.count = 0;
    buffer_add(&held->details, begin->details, begin->details_size);
    held->event.details = (const struct detail *)held->details.at;
    held->gaps_before = track->gap_ends.count;
    held->next = map_get(&h->open, begin->key, begin->track);
    map_put(&h->open, begin->key, begin->track, number);
    if (begin->key & FRAME_BIT && !(begin->flags & EVENT_KEYED))
        *vec_add(&track->frames) = begin->key;
}

static struct held_begin *last_begin(struct holder *h, uint64_t key, uint32_t track) {
    size_t number = map_get(&h->open, key, track);
    return number ? &h->held.at[number - 1] : NULL;
}

static void release(struct holder *h, struct held_begin *held) {
    map_put(&h->open, held->event.key, held->event.track, held->next);
    held->event.kind = EVENT_END;
    held->next = h->first_free;
    h->first_free = held - h->held.at + 1;
}

// Gaps.

static bool has_outlasted_gap(const struct holder *h, const struct held_begin *held) {
    return held->gaps_before < h->tracks.at[held->event.track].gap_ends.count;
}

// The time from which nothing is known of the span, or INT64_MAX.
static int64_t time_of_cut(const struct holder *h, const struct held_begin *held) {
    uint32_t id = held->event.track;
    int64_t cut =
        has_outlasted_gap(h, held) ? h->tracks.at[id].gap_ends.at[held->gaps_before] : INT64_MAX;
    if (id >= h->pairs->tracks.count)
        return cut;
    const struct paired_track *track = &h->pairs->tracks.at[id];
    size_t low = 0;
    for (size_t high = track->gap_starts.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (track->gap_starts.at[middle] < held->event.ts)
            low = middle + 1;
        else
            high = middle;
    }
    return low < track->gap_starts.count ? MIN(cut, track->gap_starts.at[low]) : cut;
}

static void pass_gap(struct holder *h, const struct event *cut) {
    struct holder_track *track = vec_slot(&h->tracks, cut->track);
    *vec_add(&track->gap_ends) = cut->ts;
    track->frames.count = 0;
}

// Ending.

static void add_end_of_unfinished(const struct holder *h, const struct held_begin *held, int64_t ts,
                                  struct batch *out) {
    const struct event *begin = &held->event;
    add_unfinished_end(out, begin->track, begin->flags & EVENT_KEYED ? begin->key : 0,
                       MAX(MIN(ts, time_of_cut(h, held)), begin->ts))
        ->flags |= begin->flags & (EVENT_KEYED | EVENT_ONLY_FOR_CLOCKS);
}

static void abandon(const struct holder *h, const struct held_begin *held, int64_t ts,
                    struct batch *out) {
    batch_copy(out, &held->event);
    add_end_of_unfinished(h, held, ts, out);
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
static void unwind(struct holder *h, const struct event *end, struct batch *out) {
    struct holder_track *track = &h->tracks.at[end->track];
    for (uint64_t key; (key = track->frames.at[--track->frames.count]) != end->key;) {
        struct held_begin *held = last_begin(h, key, end->track);
        abandon(h, held, end->ts, out);
        release(h, held);
    }
}

static void end_held(struct holder *h, const struct event *end, struct batch *out) {
    struct held_begin *held = last_begin(h, end->key, end->track);
    bool is_open = held && !has_outlasted_gap(h, held);
    if (is_open && end->key & FRAME_BIT)
        unwind(h, end, out);
    if (is_open && !(end->flags & EVENT_UNFINISHED) && time_of_cut(h, held) >= end->ts) {
        join(held, end, out);
        return release(h, held);
    }
    if (held) {
        abandon(h, held, end->ts, out);
        release(h, held);
    }
    if (!(end->flags & EVENT_UNFINISHED))
        pairs_mark_stray(h->pairs, batch_borrow(out, end));
}

static void take_keyed(struct holder *h, const struct event *event, struct batch *out) {
    struct held_begin *held =
        event->kind == EVENT_END ? last_begin(h, event->key, event->track) : NULL;
    if (held && time_of_cut(h, held) < event->ts)
        add_end_of_unfinished(h, held, event->ts, out);
    else
        batch_borrow(out, event);
    if (held)
        release(h, held);
    else if (event->kind == EVENT_BEGIN)
        hold(h, event);
}

void holder_take(struct holder *h, const struct event *event, struct batch *out) {
    if (event->flags & EVENT_KEYED)
        take_keyed(h, event, out);
    else if (!event->key || (event->kind != EVENT_BEGIN && event->kind != EVENT_END))
        batch_borrow(out, event);
    else if (event->kind == EVENT_BEGIN)
        hold(h, event);
    else if (!event_cuts_spans(event))
        end_held(h, event, out);
    else if (event->key == CUT_AT_GAP_END)
        pass_gap(h, event);
}

void holder_flush(struct holder *h, struct batch *out) {
    for (; h->flushed < h->held.count && !batch_is_full(out); h->flushed++) {
        const struct held_begin *held = &h->held.at[h->flushed];
        if (held->event.kind != EVENT_BEGIN || held->event.flags & EVENT_KEYED)
            continue;
        if (time_of_cut(h, held) < INT64_MAX)
            abandon(h, held, INT64_MAX, out);
        else
            batch_borrow(out, &held->event);
    }
}

void holder_deinit(struct holder *h) {
    vec_each (track, &h->tracks) {
        vec_deinit(&track->frames);
        vec_deinit(&track->gap_ends);
    }
    vec_each (held, &h->held)
        buffer_deinit(&held->details);
    vec_deinit(&h->tracks);
    vec_deinit(&h->held);
    map_deinit(&h->open);
}
