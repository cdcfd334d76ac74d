#include "pipeline/rules/kernel.h"

#include "model/gaps.h"
#include "pipeline/rules/markers.h"
#include "pipeline/sorted_events.h"

// For an input that is followed and never pauses.
enum { MOST_HELD_EVENTS = 1 << 14, MOST_HELD_DETAILS = 4 * MIB, MOST_PASSING_EVENTS = 1 << 18 };

// As they come.

// The rules keep some state by stream, and a source's unnamed scope serves as one that never shows.
static uint32_t stream_of(struct kernel_rules *k, const struct event *raw) {
    uint32_t *stream = vec_slot(&k->streams, owners_source(k->spans->owners, raw));
    if (unlikely(!*stream))
        *stream = owners_track(k->spans->owners, (struct track){TRACK_KEYS}, raw);
    return *stream;
}

void kernel_arrive(struct kernel_rules *k, struct event *raw) {
    struct owners *owners = k->spans->owners;
    raw->track = raw->track ?: stream_of(k, raw);
    k->since_first_held++;
    // The reader is ahead of the rules, so it could not know that the tid has been given out again.
    if (unlikely(owners_life(owners, raw->thread)->stage == LIFE_OVER) &&
        !k->spans->catalog->sources.at[owners_source(owners, raw)].knows_threads)
        raw->thread = registry_latest_thread(owners_registry(owners, owners_source(owners, raw)),
                                             k->spans->catalog->threads.at[raw->thread].tid)
                          ?: raw->thread;
}

void kernel_keep(struct kernel_rules *k, const struct plan *plan, const struct event *raw,
                 struct batch *out) {
    if (k->as_instants)
        return;
    *vec_add(&out->events) =
        (struct event){raw->ts,
                       raw->details,
                       .details_size = plan->drops_args ? 0 : raw->details_size,
                       .kind = EVENT_KERNEL,
                       .cpu = raw->cpu,
                       .class = plan->row_class,
                       .thread = raw->thread};
}

// For one that has become nothing else.
static void leave_unused(struct kernel_rules *k, const struct plan *plan, const struct event *raw,
                         struct batch *out) {
    if (!k->as_instants || !raw->thread || plan->effects.count || raw->subtype & RAW_IS_MODELLED)
        return;
    struct event *instant = batch_borrow(out, raw);
    instant->key = instant->subtype = 0;
    instant->class = plan->row_class;
    instant->track = catalog_thread_track(k->spans->catalog, raw->thread);
}

static bool makes_own_event(const struct plan *plan) {
    return plan->rule && !rule_names_thread(plan->kind) &&
           (plan->rule->place || plan->kind != RULE_INSTANT);
}

// A wakeup needs to know at once whether its CPU is in a handler.
static void follow_handler(struct kernel_rules *k, const struct plan *plan,
                           const struct event *raw) {
    if (plan->own[ATTR_HANDLER].count && planner_has_pair(k->spans->owners->planner, plan, false))
        owners_follow_handler(k->spans->owners, raw, &(struct event){.kind = plan_span_kind(plan)});
}

static void hold(struct kernel_rules *k, const struct event *event) {
    if (!k->is_live)
        return sort_event(&k->sorter, event);
    if (!k->held.events.count) {
        k->earliest_held = event->ts;
        k->since_first_held = 0;
    }
    k->earliest_held = MIN(k->earliest_held, event->ts);
    batch_copy(&k->held, event); // where a sweep can see it
}

void kernel_defer(struct kernel_rules *k, const struct plan *plan, struct event *raw,
                  struct batch *out) {
    if (!makes_own_event(plan) || !raw->thread)
        return leave_unused(k, plan, raw, out);
    raw->key = raw->subtype & RAW_HAS_PROCESS ? raw->key : 0;
    if (plan->kind == RULE_MARKER && !markers_place(k->spans, plan, raw, out))
        return;
    follow_handler(k, plan, raw);
    hold(k, raw);
}

void kernel_defer_gap(struct kernel_rules *k, const struct event *raw, int64_t since) {
    struct event gap = *raw;
    gap.key = since;
    gap.details_size = 0;
    hold(k, &gap);
}

bool kernel_defer_cut(struct kernel_rules *k, const struct event *end) {
    bool waits = k->held.events.count && event_cuts_spans(end) && end->subtype == CUT_ENDS_TRACE;
    if (waits)
        hold(k, end);
    return waits;
}

bool kernel_is_due(const struct kernel_rules *k, bool has_caught_up) {
    return k->held.events.count && (has_caught_up || k->held.events.count >= MOST_HELD_EVENTS ||
                                    k->held.details.count >= MOST_HELD_DETAILS ||
                                    k->since_first_held >= MOST_PASSING_EVENTS);
}

void kernel_hold_back_others(const struct kernel_rules *k, struct batch *out) {
    if (!k->held.events.count)
        return;
    out->promises = PROMISE_WATERMARK;
    out->watermark = k->earliest_held;
}

// In order of time.

static void make(struct kernel_rules *k, struct event *raw, struct batch *out) {
    struct spans *spans = k->spans;
    struct planner *planner = spans->owners->planner;
    if (unlikely(raw->kind == EVENT_END))
        return (void)batch_borrow(out, raw);
    if (unlikely(raw->flags & EVENT_FOLLOWS_GAP))
        return pairs_gap(spans->pairs, owners_gap(spans->owners, raw, (int64_t)raw->key), out);
    const struct plan *plan = planner_take(planner, raw);
    if (plan->kind == RULE_MARKER)
        return markers_make(spans, plan, raw, out);
    if (plan->kind == RULE_SPAN && !planner_has_pair(planner, plan, k->is_live))
        return leave_unused(k, plan, raw, out);
    raw->subtype = 0;
    raw->details_size = plan->drops_args ? 0 : raw->details_size;
    spans_make(spans, plan, raw, out);
}

bool kernel_release(struct kernel_rules *k, struct batch *out, struct error *err) {
    if (!k->sorted) {
        vec_each (event, &k->held.events)
            sort_event(&k->sorter, event);
        k->sorted = sorted_events_open(&k->sorter);
    }
    if (!reader_next(k->sorted, &k->held, err))
        return false;
    vec_each (raw, &k->held.events) {
        size_t first = out->events.count;
        make(k, raw, out);
        for (size_t i = first; raw->flags & EVENT_ONLY_FOR_CLOCKS && i < out->events.count; i++)
            out->events.at[i].flags |= EVENT_ONLY_FOR_CLOCKS;
    }
    out->goes_on = !batch_is_end(&k->held);
    if (!out->goes_on) {
        reader_close(&k->sorted);
        sorter_clear(&k->sorter);
    }
    return true;
}

void kernel_mark(const struct kernel_rules *k, struct marks *marks) {
    mark_events(marks, &k->held, 0);
    vec_each (raw, &k->held.events)
        if (!(raw->flags & EVENT_FOLLOWS_GAP))
            mark_process(marks, raw->key);
}

void kernel_deinit(struct kernel_rules *k) {
    reader_close(&k->sorted);
    sorter_deinit(&k->sorter);
    batch_deinit(&k->held);
    vec_deinit(&k->streams);
}
