#include "pipeline/live/live_order.h"

#include "base/clock.h"
#include "pipeline/merge.h"
#include "pipeline/ties.h"

#define HOLD_NS (30 * NS_PER_MS)
// For streams, it is at first long enough for a tracer that writes them out ten times a second.
#define HOLD_FOR_STREAMS_NS (150 * NS_PER_MS)
#define LONGEST_HOLD_NS (16 * HOLD_FOR_STREAMS_NS)
#define MOST_HELD_FOR_TIME (16 * MIB) // beyond this, only the sources' promises hold events back

static const struct diagnostic LATE_ARRIVALS = {"late_arrivals", SEVERITY_INFO,
                                                "events that came after later ones had been shown",
                                                .is_noted = true};

struct live_order {
    struct reader reader;
    struct reader *from; // NULL after its end
    struct catalog *catalog;
    struct batch in;
    struct merge merge;
    struct tie_breaker ties;
    enum order order;
    bool has_completes, is_for_streams;
    int64_t hold, lengthened_at;
    // The newest time that had come at each of the last few milliseconds.
    VEC(struct arrival { int64_t when, newest; }) arrivals;
    int64_t ripe, watermark; // the first is as far as `arrivals` allow
};

// Each event's details stay where they are, and glibc's sort keeps the order of equal times.
static int by_time(const void *a, const void *b, void *unused) {
    (void)unused;
    return COMPARE(((const struct event *)a)->ts, ((const struct event *)b)->ts);
}

// What was let out before the last change says nothing of whether that was enough.
static void hold_longer(struct live_order *o) {
    if (steady_time() - o->lengthened_at < o->hold)
        return;
    o->hold = MIN(2 * o->hold, LONGEST_HOLD_NS);
    o->lengthened_at = steady_time();
}

// Sorts the batch, and gives the newest time in it.
static int64_t look_over(struct live_order *o, struct batch *batch) {
    int64_t last = INT64_MIN, newest = INT64_MIN;
    uint64_t late = 0;
    bool is_in_order = true, shares_tracks = false;
    vec_each (event, &batch->events) {
        bool is_complete = event->kind == EVENT_COMPLETE;
        int64_t end = is_complete ? add_clamped(event->ts, event->dur) : event->ts;
        late += end < o->watermark && !(event->flags & EVENT_TIMELESS) && !event_moves_span(event);
        newest = MAX(newest, end);
        is_in_order &= event->ts >= last;
        last = event->ts;
        o->has_completes |= is_complete;
        shares_tracks |= event_shares_track(event);
        if (unlikely(event->flags & EVENT_KEYED) && event->kind == EVENT_BEGIN)
            event->flags |= EVENT_ENDS_BY_NAME; // how it ends is not known yet
    }
    // An async span's end may be in another thread's batch.
    o->merge.is_by_track = o->order == ORDER_BY_TRACK && !shares_tracks;
    if (!is_in_order)
        vec_sort(&batch->events, by_time, NULL);
    if (!o->is_for_streams)
        diagnostics_count(&o->catalog->diagnostics, &LATE_ARRIVALS, late);
    else if (late)
        hold_longer(o);
    return newest;
}

static void note_arrival(struct live_order *o, int64_t now, int64_t newest) {
    struct arrival *last = o->arrivals.count ? vec_last(&o->arrivals) : NULL;
    if (last && now - last->when < NS_PER_MS)
        last->newest = MAX(last->newest, newest);
    else
        *vec_add(&o->arrivals) = (struct arrival){now, newest};
}

static void ripen(struct live_order *o, int64_t until) {
    size_t kept = 0;
    vec_each (arrival, &o->arrivals) {
        if (arrival->when <= until)
            o->ripe = MAX(o->ripe, arrival->newest);
        else
            o->arrivals.at[kept++] = *arrival;
    }
    o->arrivals.count = kept;
}

static void take_batch(struct live_order *o) {
    struct batch *in = &o->in;
    int64_t now = steady_time(),
            promised = in->promises & PROMISE_WATERMARK ? in->watermark : INT64_MAX;
    if (in->events.count)
        note_arrival(o, now, look_over(o, in));
    merge_add(&o->merge, in);
    // Where too much is held, it is better to have some events late.
    bool is_full = merge_is_full(&o->merge);
    ripen(o, merge_size(&o->merge) > MOST_HELD_FOR_TIME ? now : now - o->hold);
    o->watermark = MAX(o->watermark, is_full ? o->ripe : MIN(o->ripe, promised));
}

static void take_input(struct live_order *o, struct batch *out) {
    if (batch_is_end(&o->in)) {
        reader_close(&o->from);
        o->watermark = INT64_MAX;
        return;
    }
    out->has_caught_up = o->in.has_caught_up;
    take_batch(o);
}

static bool live_order_read(struct reader *reader, struct batch *out, struct error *err) {
    struct live_order *o = (struct live_order *)reader;
    if (o->from && !merge_has_due(&o->merge, o->watermark)) {
        if (!reader_next(o->from, &o->in, err))
            return false;
        if (o->is_for_streams && !o->catalog->live.has_parallel_streams) {
            batch_swap(out, &o->in);
            return true;
        }
        take_input(o, out);
    }
    merge_next(&o->merge, o->watermark, out);
    if (o->has_completes)
        order_ties(&o->ties, out);
    out->goes_on = o->from;
    out->has_caught_up &= !merge_has_due(&o->merge, o->watermark);
    out->watermark = o->watermark;
    return true;
}

static void mark(void *order, struct marks *marks) {
    merge_mark(&((struct live_order *)order)->merge, marks);
}

static void live_order_close(struct reader *reader) {
    struct live_order *o = (struct live_order *)reader;
    catalog_remove_keeper(o->catalog, o);
    reader_close(&o->from);
    batch_deinit(&o->in);
    merge_deinit(&o->merge);
    tie_breaker_deinit(&o->ties);
    vec_deinit(&o->arrivals);
    free(o);
}

struct reader *live_order_open(struct reader *from, struct catalog *catalog, enum order order) {
    struct live_order *o = NEW(struct live_order);
    *o = (struct live_order){{live_order_read, live_order_close},
                             from,
                             catalog,
                             .merge.takes_all = true,
                             .order = order,
                             .ties = {catalog},
                             .hold = HOLD_NS,
                             .ripe = INT64_MIN,
                             .watermark = INT64_MIN};
    catalog_add_keeper(catalog, (struct keeper){o, mark});
    return &o->reader;
}

struct reader *live_streams_order_open(struct reader *from, struct catalog *catalog) {
    struct live_order *o = (struct live_order *)live_order_open(from, catalog, ORDER_OVERALL);
    o->is_for_streams = true;
    o->hold = HOLD_FOR_STREAMS_NS;
    return &o->reader;
}
