#include "pipeline/filter.h"

#include "model/sweep.h"
#include "pipeline/live_heaps.h"
#include "pipeline/sched_filter.h"

enum fate {
    FATE_DROPPED,
    FATE_HELD, // began before the range, and is kept if it lasts into it
    FATE_KEPT,
};

struct filtered_span {
    enum fate fate;
    struct trace_id id;
    size_t first_held; // where its begin and its flow events start
};

struct filtered_track {
    VEC(struct filtered_span) open;
    struct batch held;
    struct batch waiting_flows; // for the next span
    // Whether the last span event is an instant, before and after filtering.
    struct last_instant {
        bool is_last;
        int64_t ts;
    } instant, kept_instant;
    enum fate instant_fate;
};

struct filter {
    struct reader reader;
    struct reader *from;
    struct catalog *catalog;
    struct filter_options options;
    struct time_range range;
    bool by_name, has_reached_range;
    struct batch in;
    VEC(struct filtered_track) tracks;
    struct class_test classes;
    struct map open_ids; // how many spans that are not dropped have each
    struct live_heaps earlier;
    struct batch unnumbered;
    uint32_t flow_events;
    struct sched_filter scheduling;

    // What was held and has been let out, which the batch in hand borrows.
    VEC(struct batch) released;
};

static bool takes_class(struct filter *f, const struct event *event) {
    return class_test_takes_event(&f->classes, f->catalog, event);
}

static void count_open(struct filter *f, const struct filtered_span *span, int change) {
    if (f->by_name && span->fate != FATE_DROPPED && trace_id_is_set(span->id))
        map_put(&f->open_ids, span->id.low, span->id.high,
                map_get(&f->open_ids, span->id.low, span->id.high) + change);
}

static bool is_in_kept_span(struct filter *f, const struct filtered_track *track,
                            const struct event *event) {
    const struct filtered_span *around = track->open.count ? vec_last(&track->open) : NULL;
    const struct span_ids *ids = event_ids(event);
    if (!ids || (around && trace_id_equal(around->id, ids->parent)))
        return around && around->fate != FATE_DROPPED;

    return map_get(&f->open_ids, ids->parent.low, ids->parent.high);
}

static bool takes_name(struct filter *f, const struct filtered_track *track,
                       const struct event *event) {
    if (!f->by_name)
        return true;
    switch (event->kind) {
    case EVENT_LOG:
        return is_in_kept_span(f, track, event) || takes_class(f, event);
    case EVENT_COUNTER:
        return takes_class(f, event) ||
               selection_takes_name(f->options.selection, f->catalog,
                                    f->catalog->tracks.at[event->track].name,
                                    f->catalog->classes.at[event->class].category);
    default:
        return takes_class(f, event);
    }
}

static bool takes_thread(const struct filter *f, const struct event *event) {
    if (!selection_has_threads(f->options.selection))
        return true;
    uint32_t owner = f->catalog->tracks.at[event->track].thread;
    uint32_t thread = owner ? owner : event->thread;
    uint32_t process = thread ? f->catalog->threads.at[thread].process
                              : f->catalog->tracks.at[event->track].process;
    return selection_takes_thread(f->options.selection, f->catalog, process, thread);
}

static bool in_range(const struct filter *f, const struct event *event) {
    bool has_length = event->kind == EVENT_BEGIN && event->flags & EVENT_WAS_COMPLETE;
    int64_t end = has_length ? add_clamped(event->ts, event->dur) : event->ts;
    return event->flags & EVENT_TIMELESS || (end >= f->range.start && event->ts <= f->range.end);
}

static bool takes(struct filter *f, const struct filtered_track *track, const struct event *event) {
    return in_range(f, event) && takes_name(f, track, event) && takes_thread(f, event);
}

static void release_held(struct filter *f, struct filtered_track *track, struct batch *out) {
    vec_each (span, &track->open)
        if (span->fate == FATE_HELD)
            span->fate = FATE_KEPT;
    vec_each (event, &track->held.events)
        batch_borrow(out, event);
    *vec_add(&f->released) = track->held;
    track->held = (struct batch){0};
}

static void add_spanless(const struct event *event, struct flow_link link, unsigned flags,
                         struct batch *out) {
    struct event *flow = batch_start(out, EVENT_FLOW, event->ts);
    flow->key = link.id;
    flow->subtype = link.step;
    flow->thread = event->thread;
    flow->flags = EVENT_SPANLESS | flags;
    batch_add_word(out, FIELD_FLOW_ORDER, event_word(event, FIELD_FLOW_ORDER));
}

// Leaves only the flow steps of a span's event, or of a flow event that binds to it.
static void drop(const struct filter *f, const struct event *event, struct batch *out) {
    if (f->options.cuts_spans)
        return;
    if (event->kind == EVENT_FLOW)
        add_spanless(event, (struct flow_link){event->key, event->subtype},
                     event->flags & EVENT_GLOBAL_FLOW, out);
    if (event->flags & EVENT_HAS_FLOWS)
        event_each_detail (detail, event)
            if (detail_flow(detail))
                add_spanless(event, *detail_flow(detail), EVENT_GLOBAL_FLOW, out);
}

static void drop_held(const struct filter *f, struct batch *held, size_t first, struct batch *out) {
    for (size_t i = first; i < held->events.count; i++)
        drop(f, &held->events.at[i], out);
    while (held->events.count > first)
        batch_cancel(held);
}

// Gives an event the fate of its span. True if it is to go out now.
static bool share_fate(const struct filter *f, struct filtered_track *track,
                       const struct event *event, enum fate fate, struct batch *out) {
    if (fate == FATE_HELD)
        batch_copy(&track->held, event);
    else if (fate == FATE_DROPPED)
        drop(f, event, out);
    return fate == FATE_KEPT && (!f->options.cuts_spans || in_range(f, event));
}

static bool filter_span_event(struct filter *f, struct filtered_track *track,
                              const struct event *event, enum fate fate, struct batch *out) {
    struct batch *waiting = &track->waiting_flows;
    if (unlikely(waiting->events.count) && event->kind != EVENT_END) {
        vec_each (flow, &waiting->events)
            if (share_fate(f, track, flow, fate, out))
                batch_copy(out, flow);
        batch_clear(waiting);
    }
    track->instant = (struct last_instant){event->kind == EVENT_INSTANT, event->ts};
    track->instant_fate = fate;
    if (fate == FATE_KEPT)
        track->kept_instant = track->instant;
    return share_fate(f, track, event, fate, out);
}

static bool filter_begin(struct filter *f, struct filtered_track *track, const struct event *begin,
                         struct batch *out) {
    enum fate fate = FATE_DROPPED;
    if (takes_name(f, track, begin) && takes_thread(f, begin) && begin->ts <= f->range.end)
        fate = begin->ts >= f->range.start || f->options.cuts_spans ? FATE_KEPT : FATE_HELD;
    const struct span_ids *ids = event_ids(begin);
    *vec_add(&track->open) = (struct filtered_span){fate, ids ? ids->id : (struct trace_id){0},
                                                    track->held.events.count};
    count_open(f, vec_last(&track->open), 1);
    return filter_span_event(f, track, begin, fate, out);
}

static bool filter_end(struct filter *f, struct filtered_track *track, const struct event *end,
                       struct batch *out) {
    const struct filtered_span *span = &track->open.at[--track->open.count];
    count_open(f, span, -1);
    if (span->fate == FATE_HELD)
        drop_held(f, &track->held, span->first_held, out);
    return filter_span_event(f, track, end, span->fate == FATE_KEPT ? FATE_KEPT : FATE_DROPPED,
                             out);
}

static bool follows(struct last_instant instant, const struct event *flow) {
    return instant.is_last && instant.ts == flow->ts && !(flow->flags & EVENT_TIMELESS);
}

// This finds the same span as the store does. A flow event with none is judged on its own.
static bool filter_flow(struct filter *f, struct filtered_track *track, struct event *flow,
                        struct batch *out) {
    if (flow->subtype == FLOW_BRANCH_NEXT) {
        if (f->options.cuts_spans)
            return takes(f, track, flow);
        batch_copy(&track->waiting_flows, flow);
        return false;
    }
    if (follows(track->instant, flow))
        return share_fate(f, track, flow, track->instant_fate, out);
    if (follows(track->kept_instant, flow))
        flow->flags |= EVENT_SKIPS_INSTANT;
    return track->open.count ? share_fate(f, track, flow, vec_last(&track->open)->fate, out)
                             : takes(f, track, flow);
}

// With no switches, wakeups and waits would make states that never end.
static bool filter_scheduling(struct filter *f, const struct filtered_track *track,
                              const struct event *event, struct batch *out) {
    if (!f->options.cuts_spans) {
        if (!f->by_name)
            sched_filter_add(&f->scheduling, f->range, *event, out);
        return false;
    }
    struct event other = *event;
    other.thread = event->kind == EVENT_SWITCH ? event->outgoing : event->waker;
    return !(f->by_name && event->kind == EVENT_SWITCH) &&
           (takes(f, track, event) || takes(f, track, &other));
}

static NOINLINE bool filter_heap(struct filter *f, const struct filtered_track *track,
                                 const struct event *event, struct batch *out) {
    if (f->options.cuts_spans || f->range.start > f->range.end)
        return takes(f, track, event);
    if (event->ts >= f->range.start)
        live_heaps_release(&f->earlier, event->track, f->range.start, out);
    else if (takes_name(f, track, event) && takes_thread(f, event))
        live_heaps_add(&f->earlier, event);
    return takes(f, track, event);
}

static COLD bool filter_sum(struct filter *f, const struct filtered_track *track,
                            const struct event *event) {
    static const struct diagnostic SUMS_KEPT = {
        "sums_not_filtered", SEVERITY_INFO,
        "sums of a profile that has no times, which --from and --until keep whole",
        .is_noted = true};
    bool is_taken = takes(f, track, event);
    diagnostics_count(&f->catalog->diagnostics, &SUMS_KEPT,
                      is_taken && selection_has_times(f->options.selection));
    return is_taken;
}

static bool filter_event(struct filter *f, struct event *event, struct batch *out) {
    struct filtered_track *track = vec_slot(&f->tracks, event->track);
    if (unlikely(event_is_sum(event)))
        return filter_sum(f, track, event);
    if (track->held.events.count && event->ts >= f->range.start)
        release_held(f, track, out);
    switch (event->kind) {
    case EVENT_BEGIN:
        return filter_begin(f, track, event, out);
    case EVENT_END:
        return filter_end(f, track, event, out);
    case EVENT_INSTANT:
        return filter_span_event(f, track, event, takes(f, track, event) ? FATE_KEPT : FATE_DROPPED,
                                 out);
    case EVENT_FLOW:
        return filter_flow(f, track, event, out);
    case EVENT_SWITCH:
    case EVENT_WAKEUP:
    case EVENT_WAIT:
        return filter_scheduling(f, track, event, out);
    case EVENT_HEAP:
        return filter_heap(f, track, event, out);
    case EVENT_SAMPLE:
        if (event->ts < f->range.start)
            sched_filter_add_stack(&f->scheduling, event);
        return takes(f, track, event);
    default:
        return takes(f, track, event);
    }
}

static bool has_flow_steps(const struct event *event) {
    return event->kind == EVENT_FLOW || event->flags & EVENT_HAS_FLOWS;
}

static void number_flow_steps(struct filter *f) {
    bool has_any = false;
    vec_each (event, &f->in.events)
        has_any |= has_flow_steps(event);
    if (!has_any)
        return;
    batch_hand_over(&f->in, &f->unnumbered);
    vec_each (event, &f->unnumbered.events) {
        (has_flow_steps(event) ? batch_copy : batch_borrow)(&f->in, event);
        if (has_flow_steps(event))
            batch_add_word(&f->in, FIELD_FLOW_ORDER, ++f->flow_events);
    }
}

static void forget_released(struct filter *f) {
    vec_each (batch, &f->released)
        batch_deinit(batch);
    f->released.count = 0;
}

static bool filter_read(struct reader *reader, struct batch *out, struct error *err) {
    struct filter *f = (struct filter *)reader;
    forget_released(f);
    if (!reader_next(f->from, &f->in, err) || !time_window_ok(f->options.window, err))
        return false;
    if (!f->options.cuts_spans && !(f->in.promises & PROMISE_NO_LINKS))
        number_flow_steps(f);
    batch_follow(out, &f->in);
    f->range = f->options.window->range;
    vec_each (event, &f->in.events)
        if (filter_event(f, event, out))
            batch_borrow(out, event);
    f->has_reached_range |= f->in.events.count && vec_last(&f->in.events)->ts >= f->range.start;
    if (batch_is_end(&f->in))
        live_heaps_release_all(&f->earlier, f->range.start, out);
    // While following, the next switch may be long in coming.
    if (batch_is_end(&f->in) || (f->in.has_caught_up && f->has_reached_range))
        sched_filter_finish(&f->scheduling, out);
    return true;
}

static void mark(void *filter, struct marks *marks) {
    struct filter *f = filter;
    vec_each (track, &f->tracks) {
        mark_events(marks, &track->held, 0);
        mark_events(marks, &track->waiting_flows, 0);
    }
    sched_filter_mark(&f->scheduling, marks);
    live_heaps_mark(&f->earlier, marks);
    class_test_deinit(&f->classes);
}

static void filter_close(struct reader *reader) {
    struct filter *f = (struct filter *)reader;
    catalog_remove_keeper(f->catalog, f);
    reader_close(&f->from);
    forget_released(f);
    vec_deinit(&f->released);
    vec_each (track, &f->tracks) {
        vec_deinit(&track->open);
        batch_deinit(&track->held);
        batch_deinit(&track->waiting_flows);
    }
    vec_deinit(&f->tracks);
    class_test_deinit(&f->classes);
    map_deinit(&f->open_ids);
    live_heaps_deinit(&f->earlier);
    sched_filter_deinit(&f->scheduling);
    batch_deinit(&f->in);
    batch_deinit(&f->unnumbered);
    free(f);
}

struct reader *filter_open(struct reader *from, struct catalog *catalog,
                           const struct filter_options *options) {
    bool by_name = filter_needs_time_order(options);
    if (!by_name && !selection_has_threads(options->selection) &&
        !selection_has_times(options->selection))
        return from;
    struct filter *f = NEW(struct filter);
    *f = (struct filter){
        .reader = {filter_read, filter_close},
        .from = from,
        .catalog = catalog,
        .options = *options,
        .by_name = by_name,
        .classes = {options->selection},
        .scheduling = {options->selection, catalog},
    };
    if (filter_keeps_open_states(options))
        *(f->scheduling.open_states = NEW(struct open_states)) = (struct open_states){catalog};
    catalog_add_keeper(catalog, (struct keeper){f, mark});
    return &f->reader;
}
