#include "pipeline/rules/crossings.h"

enum { MAX_OPEN = 1 << 14 }; // on one track; so many are begins whose ends never come

static const struct diagnostic LATE_PAIRS = {
    "late_pairs", SEVERITY_DATA_LOSS,
    "begins and ends that came too late to be paired, and the durations of the spans around them",
    .takes_events = true};

struct crossed_track {
    bool has_edges;
    int64_t last_edge_ts;
    VEC(struct event) open; // begins, each with the track that it is on now, and its own details
};

static uint32_t add_overflow_track(struct crossings *c, uint32_t track) {
    return catalog_put(c->catalog, tracks, c->catalog->tracks.at[track]);
}

static void take_begin(struct crossings *c, const struct event *begin, struct batch *out) {
    struct crossed_track *track = vec_slot(&c->tracks, begin->track);
    struct event *open = vec_add(&track->open);
    *open = *begin;
    open->details = begin->details_size ? memcpy(allocate_zeroed(begin->details_size),
                                                 begin->details, begin->details_size)
                                        : NULL;
    if (unlikely(c->overflow_tracks.count))
        open->track = map_get(&c->overflow_tracks, begin->key, begin->track) ?: begin->track;
    batch_borrow(out, begin)->track = open->track;
    if (unlikely(track->open.count == MAX_OPEN))
        *vec_add(&c->crowded) = begin->track;
}

static void remove_open(struct crossed_track *track, struct event *open) {
    free((void *)open->details);
    memmove(open, open + 1, (vec_last(&track->open) - open) * sizeof *open);
    track->open.count--;
}

static void abandon(struct crossed_track *track, struct event *open, int64_t ts,
                    struct batch *out) {
    add_unfinished_end(out, open->track, open->key, ts);
    remove_open(track, open);
}

static void abandon_all(struct crossings *c, uint32_t id, int64_t ts, struct batch *out) {
    struct crossed_track *track = vec_slot(&c->tracks, id);
    while (track->open.count)
        abandon(track, vec_last(&track->open), ts, out);
}

// A function stays with its callers, so there it is the other span's kind that gives way.
static void move(struct crossings *c, struct event *open, const struct event *end,
                 struct batch *out) {
    add_unfinished_end(out, open->track, open->key, end->ts)->subtype = SPAN_MOVES;
    struct event *copy = batch_copy(out, open);
    copy->subtype = SPAN_MOVES;
    copy->key = open->track;
    copy->track = open->track = add_overflow_track(c, end->track);
    uint64_t key = open->key & FRAME_BIT ? end->key : open->key;
    if (!map_get(&c->overflow_tracks, key, end->track))
        map_put(&c->overflow_tracks, key, end->track,
                key == open->key ? open->track : add_overflow_track(c, end->track));
}

static void take_end(struct crossings *c, const struct event *end, struct batch *out) {
    struct crossed_track *track = vec_slot(&c->tracks, end->track);
    size_t depth = track->open.count;
    while (depth && track->open.at[depth - 1].key != end->key)
        depth--;
    if (!depth && !(end->flags & EVENT_UNFINISHED))
        pairs_mark_stray(c->pairs, batch_borrow(out, end));
    if (!depth)
        return;
    struct event *closed = &track->open.at[depth - 1];
    for (struct event *inner = vec_last(&track->open); inner > closed; inner--) {
        if (inner->key & end->key & FRAME_BIT)
            abandon(track, inner, end->ts, out);
        else if (inner->track == closed->track)
            move(c, inner, end, out);
    }
    batch_borrow(out, end)->track = closed->track;
    remove_open(track, closed);
}

static NOINLINE void take_late_edge(struct crossings *c, const struct event *edge,
                                    struct batch *out) {
    diagnostics_count(&c->catalog->diagnostics, &LATE_PAIRS, 1);
    int64_t now = c->tracks.at[edge->track].last_edge_ts;
    uint16_t keyed = edge->flags & EVENT_KEYED;
    if (keyed)
        batch_cut_async_spans(out, edge->track, 0, now);
    else
        abandon_all(c, edge->track, now, out);
    struct event *alone = batch_borrow(out, edge);
    alone->subtype = keyed ? 0 : EDGE_IS_LATE;
    if (edge->kind == EVENT_BEGIN) {
        add_unfinished_end(out, edge->track, edge->key, edge->ts)->flags |= keyed;
    } else if (edge->kind == EVENT_END) {
        pairs_mark_stray(c->pairs, alone);
        alone->flags &= ~EVENT_KEYED;
        alone->track = keyed ? 0 : alone->track;
    }
}

// Other sources' async spans have keys too, and are put in order later.
static bool is_of_rules(const struct crossings *c, const struct event *edge) {
    return !(edge->flags & EVENT_KEYED) ||
           c->catalog->sources.at[c->catalog->tracks.at[edge->track].source].is_raw;
}

// An end that a gap makes only moves forward, so that it stays after the begins that it is for.
static bool comes_late(struct crossings *c, struct event *event) {
    if ((event->kind > EVENT_END && event->kind != EVENT_STRAY_END) || !event->key ||
        event->flags & EVENT_TIMELESS)
        return false;
    struct crossed_track *track = vec_slot(&c->tracks, event->track);
    int64_t last = track->has_edges ? track->last_edge_ts : INT64_MIN;
    bool is_late = unlikely(c->has_late_events) && event->ts < last && is_of_rules(c, event);
    if (event->flags & EVENT_UNFINISHED) {
        event->ts = is_late ? last : event->ts;
        return false;
    }
    track->has_edges = true;
    track->last_edge_ts = MAX(last, event->ts);
    return is_late;
}

// What has gone on since a gap's start cannot be cut there any more.
static void take(struct crossings *c, struct event *event, struct batch *out) {
    if (unlikely(comes_late(c, event)))
        return take_late_edge(c, event, out);
    bool is_edge = event->kind <= EVENT_END && !(event->flags & EVENT_KEYED);
    if (is_edge && event_cuts_spans(event)) {
        if (event->key == CUT_AT_GAP_START)
            return;
        abandon_all(c, event->track, event->ts, out);
    }
    if (!is_edge || !event->key || event_cuts_spans(event))
        batch_borrow(out, event);
    else
        (event->kind == EVENT_BEGIN ? take_begin : take_end)(c, event, out);
}

void crossings_take(struct crossings *c, const struct batch *made, struct batch *out) {
    vec_each (event, &made->events)
        take(c, event, out);
    if (!made->events.count)
        return;
    int64_t now = vec_last(&made->events)->ts;
    vec_each (track, &c->crowded) {
        abandon_all(c, *track, now, out);
        pairs_forget_track(c->pairs, *track);
    }
    c->crowded.count = 0;
    pairs_forget_past(c->pairs, now, out);
}

void crossings_mark(const struct crossings *c, struct marks *marks) {
    vec_each (track, &c->tracks) {
        uint32_t id = track - c->tracks.at;
        vec_each (open, &track->open) {
            mark_class(marks, open->class);
            mark_args(marks, open);
            if (open->track != id)
                mark_track(marks, id);
        }
    }
    map_each (overflow, &c->overflow_tracks)
        if (marks->tracks[overflow->b])
            mark_track(marks, overflow->value);
}

static void forget_abandoned(struct crossed_track *track, const struct marks *marks) {
    size_t kept = 0;
    vec_each (open, &track->open) {
        if (marks->tracks[open->track] && marks->threads[open->thread])
            track->open.at[kept++] = *open;
        else
            free((void *)open->details);
    }
    track->open.count = kept;
    if (!kept)
        vec_deinit(&track->open);
}

void crossings_forget(struct crossings *c, const struct marks *marks) {
    vec_each (track, &c->tracks) {
        forget_abandoned(track, marks);
        track->has_edges &= marks->tracks[track - c->tracks.at];
    }
    map_keep_if(overflow, &c->overflow_tracks,
                marks->tracks[overflow->b] && marks->tracks[overflow->value]);
}

void crossings_deinit(struct crossings *c) {
    vec_each (track, &c->tracks) {
        vec_each (open, &track->open)
            free((void *)open->details);
        vec_deinit(&track->open);
    }
    vec_deinit(&c->tracks);
    vec_deinit(&c->crowded);
    map_deinit(&c->overflow_tracks);
}
