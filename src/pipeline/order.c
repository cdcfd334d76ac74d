#include "pipeline/order.h"

#include "pipeline/merge.h"
#include "pipeline/overlaps.h"
#include "pipeline/same_starts.h"
#include "pipeline/sorted_events.h"
#include "pipeline/tape.h"
#include "pipeline/ties.h"

// What becomes of the events that come in. Any may give way to SORTING.
enum way { UNDECIDED, PASSING, MERGING, TAPING, SORTING };

struct order_stage {
    struct reader reader;
    struct reader *from; // NULL after its end
    enum order order;
    enum way way;
    struct batch in;
    unsigned promises; // that are passed on

    struct merge merge;
    int64_t watermark;
    struct tape tape;

    struct sorter sorter;
    struct reader *sorted;
    bool has_begins, has_completes, has_ends_by_name; // in the sorter
    struct tie_breaker ties;
    struct same_starts same_starts;
    struct overlap_prescan overlaps;
};

// Into the sorter.

static inline void sort_later(struct order_stage *o, const struct event *event) {
    bool is_keyed = event->flags & EVENT_KEYED;
    o->has_begins |= event->kind == EVENT_BEGIN && !is_keyed;
    o->has_completes |= event->kind == EVENT_COMPLETE;
    o->has_ends_by_name |= is_keyed && event->flags & EVENT_ENDS_BY_NAME;
    sort_event(&o->sorter, event);
}

static void sort_batch(struct order_stage *o, const struct batch *batch) {
    vec_each (event, &batch->events)
        sort_later(o, event);
}

static inline bool comes_last(enum order order, const struct event *event) {
    return event_shares_track(event) ||
           (order == ORDER_CPUS_TOGETHER && event_is_scheduling(event));
}

static void take_out_shared(struct order_stage *o, struct batch *batch) {
    if (batch->events.count == 0)
        return;
    struct event *event = batch->events.at, *end = event + batch->events.count, *kept = event;
    for (; event < end; event++) {
        struct event *first = event;
        while (event < end && likely(!comes_last(o->order, event)))
            event++;
        if (kept != first)
            memmove(kept, first, (event - first) * sizeof *event);
        kept += event - first;
        if (event == end)
            break;
        sort_later(o, event);
    }
    batch->events.count = kept - batch->events.at;
}

static void stop_merging(struct order_stage *o) {
    SCOPED(batch_deinit) struct batch held = {0};
    for (; merge_has_due(&o->merge, INT64_MAX); batch_clear(&held)) {
        merge_next(&o->merge, INT64_MAX, &held);
        sort_batch(o, &held);
    }
    merge_deinit(&o->merge);
    o->way = SORTING;
}

static bool stop_taping(struct order_stage *o, struct error *err) {
    struct reader *taped = tape_play(&o->tape);
    while (reader_next(taped, &o->in, err) && !batch_is_end(&o->in))
        sort_batch(o, &o->in);
    reader_close(&taped);
    tape_deinit(&o->tape);
    o->way = SORTING;
    return !err->failed;
}

// Out of the sorter.

static bool next_sorted(struct order_stage *o, struct batch *out, struct error *err) {
    if (!reader_next(o->sorted, out, err))
        return false;
    if (o->has_completes)
        order_ties(&o->ties, out);
    if (o->has_ends_by_name)
        vec_each (event, &out->events)
            if (event->kind == EVENT_BEGIN && event->flags & EVENT_KEYED)
                event->flags |= EVENT_ENDS_BY_NAME;
    return true;
}

static bool may_overlap(const struct order_stage *o) {
    return (o->has_begins && o->has_completes) || o->has_ends_by_name;
}

static bool prescan_once(struct order_stage *o, bool is_first, struct error *err) {
    overlap_prescan_deinit(&o->overlaps);
    o->overlaps = (struct overlap_prescan){.keys = {o->same_starts.catalog}};
    o->sorted = sorted_events_open(&o->sorter);
    while (next_sorted(o, &o->in, err) && !batch_is_end(&o->in)) {
        if (is_first)
            same_starts_scan(&o->same_starts, &o->in);
        else
            same_starts_order(&o->same_starts, &o->in);
        vec_each (event, &o->in.events)
            overlap_prescan_add(&o->overlaps, event);
    }
    overlap_prescan_finish(&o->overlaps);
    o->same_starts.taken = 0;
    reader_close(&o->sorted);
    return !err->failed;
}

// What overlaps depends on the order of the spans that start together.
static bool prescan_overlaps(struct order_stage *o, struct error *err) {
    return prescan_once(o, true, err) &&
           (!o->same_starts.ends.count || prescan_once(o, false, err));
}

static bool read_sorted(struct order_stage *o, struct batch *out, struct error *err) {
    if (!o->sorted && may_overlap(o) && !prescan_overlaps(o, err))
        return false;
    o->sorted = o->sorted ?: sorted_events_open(&o->sorter);
    if (!next_sorted(o, out, err))
        return false;
    same_starts_order(&o->same_starts, out);
    if (may_overlap(o))
        vec_each (event, &out->events)
            overlap_prescan_mark(&o->overlaps, event);
    return true;
}

// Reading.

static enum way choose_way(const struct order_stage *o, unsigned promises) {
    if (promises & PROMISE_WATERMARK)
        return MERGING;
    if (o->order == ORDER_OVERALL)
        return SORTING;
    return promises & PROMISE_TRACK_ORDER ? PASSING : TAPING;
}

static void merge_batch(struct order_stage *o, struct batch *batch) {
    bool has_watermark = batch->promises & PROMISE_WATERMARK;
    o->watermark = has_watermark ? batch->watermark : o->watermark;
    if ((has_watermark || batch->events.count == 0) && merge_add(&o->merge, batch))
        return;
    stop_merging(o);
    sort_batch(o, batch);
}

static void read_merged(struct order_stage *o, struct batch *out) {
    merge_next(&o->merge, o->watermark, out);
    if (o->order != ORDER_OVERALL)
        take_out_shared(o, out);
}

// A tape that has lasted to the end is in order, and takes the input's place.
static void end_input(struct order_stage *o) {
    reader_close(&o->from);
    o->watermark = INT64_MAX;
    if (o->way != TAPING)
        return;
    o->from = tape_play(&o->tape);
    o->way = UNDECIDED;
}

static bool read_input(struct order_stage *o, struct batch *out, struct error *err) {
    struct batch *in = &o->in;
    if (!reader_next(o->from, in, err))
        return false;
    if (batch_is_end(in)) {
        end_input(o);
        return true;
    }
    if (o->way == UNDECIDED && in->events.count) {
        o->way = choose_way(o, in->promises);
        o->promises = in->promises & PROMISE_NO_LINKS;
    }
    switch (o->way) {
    case PASSING:
        take_out_shared(o, in);
        batch_swap(out, in);
        return true;
    case MERGING:
        merge_batch(o, in);
        return true;
    case TAPING:
        tape_add(&o->tape, in);
        return !(o->tape.broken & PROMISE_TRACK_ORDER) || stop_taping(o, err);
    default:
        sort_batch(o, in);
        return true;
    }
}

static bool order_read(struct reader *reader, struct batch *out, struct error *err) {
    struct order_stage *o = (struct order_stage *)reader;
    bool ok = true, is_last_step = false;
    if (merge_has_due(&o->merge, o->watermark))
        read_merged(o, out);
    else if (o->from)
        ok = read_input(o, out, err);
    else
        is_last_step = ok = read_sorted(o, out, err);
    out->goes_on = !is_last_step;
    out->promises = o->promises;
    return ok;
}

static void order_close(struct reader *reader) {
    struct order_stage *o = (struct order_stage *)reader;
    reader_close(&o->from);
    reader_close(&o->sorted);
    batch_deinit(&o->in);
    merge_deinit(&o->merge);
    tape_deinit(&o->tape);
    sorter_deinit(&o->sorter);
    tie_breaker_deinit(&o->ties);
    same_starts_deinit(&o->same_starts);
    overlap_prescan_deinit(&o->overlaps);
    free(o);
}

struct reader *order_open(struct reader *from, const struct catalog *catalog, enum order order) {
    struct order_stage *o = NEW(struct order_stage);
    *o = (struct order_stage){{order_read, order_close},
                              from,
                              order,
                              .merge = {order != ORDER_OVERALL},
                              .ties = {catalog},
                              .same_starts = {catalog}};
    return &o->reader;
}
