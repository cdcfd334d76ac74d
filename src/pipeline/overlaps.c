#include "pipeline/overlaps.h"

#include "pipeline/open_begins.h"

struct scanned_complete {
    int64_t start, end;
    uint64_t ordinal, begins; // how many were open when it started
};

struct scanned_track {
    VEC(struct scanned_complete) open;
    struct open_begins begins;
};

enum { WORD_BITS = 64 };

static void mark(struct overlap_prescan *prescan, uint64_t ordinal) {
    *vec_slot(&prescan->misfits, ordinal / WORD_BITS) |= UINT64_C(1) << ordinal % WORD_BITS;
}

static int64_t rounding_of(const struct overlap_prescan *prescan, const struct event *event) {
    return prescan->keys.catalog->tracks.at[event->track].rounding;
}

// A begin that is inside a complete event has until that one's end to end too.
static void advance(struct overlap_prescan *prescan, struct scanned_track *track,
                    const struct event *next) {
    for (; track->open.count; track->open.count--) {
        const struct scanned_complete *top = vec_last(&track->open);
        bool holds_begin = top->begins != track->begins.classes.count;
        if (top->end > next->ts ||
            (holds_begin && add_clamped(top->end, rounding_of(prescan, next)) >= next->ts))
            break;
        if (holds_begin)
            mark(prescan, top->ordinal);
    }
}

static void add_end(struct overlap_prescan *prescan, struct scanned_track *track,
                    const struct event *end) {
    track->begins.classes.count -=
        open_begins_closed_by(&track->begins, prescan->keys.catalog, end);
    while (track->open.count && vec_last(&track->open)->begins > track->begins.classes.count) {
        const struct scanned_complete *inner = &track->open.at[--track->open.count];
        if (inner->start == end->ts || inner->end > add_clamped(end->ts, rounding_of(prescan, end)))
            mark(prescan, inner->ordinal);
    }
}

static void add_complete(struct overlap_prescan *prescan, struct scanned_track *track,
                         const struct event *event, uint64_t ordinal) {
    int64_t limit = track->open.count ? vec_last(&track->open)->end : INT64_MAX;
    if (!fits_until(prescan->keys.catalog, event, limit))
        return mark(prescan, ordinal);
    *vec_add(&track->open) =
        (struct scanned_complete){event->ts, MIN(add_clamped(event->ts, event->dur), limit),
                                  ordinal, track->begins.classes.count};
}

// An orphan that ends at the same time as the begin around it still fits.
static void add_keyed(struct overlap_prescan *prescan, const struct event *event) {
    struct open_begin closed;
    if (event_cuts_spans(event))
        return;
    if (event->kind == EVENT_BEGIN)
        open_keys_push(&prescan->keys, event)->ordinal = prescan->scanned++;
    else if (event->kind == EVENT_END && open_keys_close(&prescan->keys, event, &closed) &&
             closed.is_orphan &&
             (event->ts > closed.orphan_since || event->flags & EVENT_UNFINISHED))
        mark(prescan, closed.ordinal);
}

void overlap_prescan_add(struct overlap_prescan *prescan, const struct event *event) {
    if (event->flags & EVENT_KEYED)
        return add_keyed(prescan, event);
    struct scanned_track *track = vec_slot(&prescan->tracks, event->track);
    advance(prescan, track, event);
    if (event->kind == EVENT_BEGIN && !(event->flags & EVENT_ENDLESS))
        *vec_add(&track->begins.classes) = event->class;
    else if (event->kind == EVENT_END)
        add_end(prescan, track, event);
    else if (event->kind == EVENT_COMPLETE)
        add_complete(prescan, track, event, prescan->scanned++);
}

void overlap_prescan_finish(struct overlap_prescan *prescan) {
    vec_each (track, &prescan->tracks) {
        vec_each (complete, &track->open)
            if (complete->begins != track->begins.classes.count)
                mark(prescan, complete->ordinal);
        vec_deinit(&track->open);
    }
    vec_each (begin, &prescan->keys.begins)
        if (begin->is_orphan)
            mark(prescan, begin->ordinal);
    open_keys_deinit(&prescan->keys);
}

void overlap_prescan_mark(struct overlap_prescan *prescan, struct event *event) {
    if (event->kind != (event->flags & EVENT_KEYED ? EVENT_BEGIN : EVENT_COMPLETE))
        return;
    uint64_t ordinal = prescan->judged++;
    if (ordinal / WORD_BITS < prescan->misfits.count &&
        prescan->misfits.at[ordinal / WORD_BITS] >> ordinal % WORD_BITS & 1)
        event->flags |= EVENT_OVERLAPS;
}

void overlap_prescan_deinit(struct overlap_prescan *prescan) {
    vec_each (track, &prescan->tracks) {
        vec_deinit(&track->open);
        vec_deinit(&track->begins.classes);
    }
    vec_deinit(&prescan->tracks);
    open_keys_deinit(&prescan->keys);
    vec_deinit(&prescan->misfits);
}
