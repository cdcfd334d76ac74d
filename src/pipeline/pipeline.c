#include "pipeline/pipeline.h"

#include "pipeline/as_args.h"
#include "pipeline/cancel.h"
#include "pipeline/cpu_counters.h"
#include "pipeline/filter.h"
#include "pipeline/live/live_order.h"
#include "pipeline/live/sweeper.h"
#include "pipeline/nest.h"
#include "pipeline/order.h"
#include "pipeline/rules/rules.h"
#include "pipeline/shift.h"
#include "pipeline/window.h"
#include "symbols/unwind.h"

// Which stages a run has.
struct course {
    bool has_rules, has_clocks, has_nesting;
};

static bool needs_threads(const struct pipeline *p, const struct consumer *consumer) {
    return consumer->raw != TAKES_RAW || selection_has_threads(&p->selection);
}

static struct course course_for(struct pipeline *p, const struct consumer *consumer) {
    if (p->follow.following)
        return (struct course){.has_rules = true, .has_nesting = true};
    bool has_requests = clock_sync_has_requests(&p->clock_sync);
    struct course course = {
        .has_clocks = has_requests || inputs_are_several(&p->inputs) ||
                      (p->clock_sync.wrap.ns && !inputs_are_in_order(&p->inputs)),
        .has_nesting =
            consumer->raw == TAKES_NO_RAW || has_requests || !inputs_are_in_order(&p->inputs),
    };
    course.has_rules = needs_threads(p, consumer) || course.has_nesting;
    return course;
}

static bool skips_args(const struct pipeline *p, const struct consumer *consumer) {
    return consumer->skip_args && !clock_sync_reads_args(&p->clock_sync);
}

static struct rules_options rules_for(struct pipeline *p, const struct consumer *consumer,
                                      struct course course) {
    bool may_fit = course.has_clocks && course.has_nesting;
    return (struct rules_options){&p->rules,
                                  consumer->raw == TAKES_NO_RAW ? RULES_MAKE
                                  : may_fit                     ? RULES_DO_BOTH
                                  : needs_threads(p, consumer)  ? RULES_ONLY_PLACE
                                                                : RULES_ONLY_MARKERS,
                                  consumer->skip_names && !selection_has_names(&p->selection) &&
                                      !p->clock_sync.named.count,
                                  skips_args(p, consumer),
                                  inputs_are_several(&p->inputs),
                                  p->follow.following,
                                  consumer->lacks_kernel_tables,
                                  consumer->skip_instants && !course.has_clocks,
                                  consumer->wants_raw_stacks};
}

static struct reader *open_sources(struct pipeline *p, struct read_request request) {
    if (p->follow.following) {
        request.window = NULL;
        return follow_open(&p->follow,
                           (struct follower_setup){request, &p->modules, p->inputs.format},
                           &p->clock_sync);
    }
    request.unwinder = unwinder_open(&p->modules);
    return inputs_open(&p->inputs, request);
}

// Gives the events on one clock, in the order of their files.
static struct reader *decode(struct pipeline *p, const struct consumer *consumer,
                             struct course course) {
    struct read_request request = {
        .catalog = &p->catalog,
        .window = selection_has_times(&p->selection) && !course.has_clocks ? &p->window : NULL,
        .wrap = p->clock_sync.wrap,
        .descriptor_sets = buffer_text(&p->descriptor_sets),
        .wants_placeholders = consumer->wants_placeholders,
        .skip_args = skips_args(p, consumer),
    };
    struct reader *events = cancel_open(open_sources(p, request), p->cancel);
    if (p->follow.following && consumer->raw == TAKES_NO_RAW)
        events = live_streams_order_open(events, &p->catalog);
    if (course.has_rules)
        events = rules_open(events, &p->catalog, rules_for(p, consumer, course));
    if (consumer->lacks_kernel_tables)
        events = cpu_counters_open(events, &p->catalog);
    events = decode_from_args_open(events, &p->catalog);
    p->has_negative_times = false;
    if (consumer->needs_times_from_zero)
        events = shift_watch_open(events, &p->has_negative_times);
    return course.has_clocks ? clock_sync_open(events, &p->catalog, &p->clock_sync) : events;
}

// Gives the events in nested form, unless they need none, and once the window is resolved.
static struct reader *arrange(struct pipeline *p, struct reader *events, struct course course,
                              enum order order, enum lateness lateness) {
    if (p->follow.following) {
        events = nest_open(live_order_open(events, &p->catalog, order), &p->catalog, lateness);
        return window_open(events, &p->catalog, &p->window, false);
    }
    events = window_open(events, &p->catalog, &p->window, course.has_nesting);
    return course.has_nesting
               ? nest_open(order_open(events, &p->catalog, order), &p->catalog, LATE_MOVES)
               : events;
}

struct reader *pipeline_open(struct pipeline *p, const struct consumer *consumer) {
    if (!p->follow.following)
        inputs_unpack_pipe(&p->inputs);
    struct course course = course_for(p, consumer);
    catalog_deinit(&p->catalog);
    catalog_init(&p->catalog);
    p->catalog.live.is_bounded = p->follow.following;
    p->catalog.live.is_swept = p->follow.following && consumer->forgets;
    p->catalog.diagnostics.keeps_all_ranges = consumer->takes_losses;
    diagnostics_count(&p->catalog.diagnostics, &STILL_RUNNING, p->still_running);
    diagnostics_count(&p->catalog.diagnostics, &EVENTS_DROPPED, p->dropped);
    p->window = time_window_of(p->selection.from, p->selection.until);
    p->window.needs_history = course.has_rules || course.has_nesting;
    struct filter_options filter = {&p->selection, &p->window, consumer->cuts_spans,
                                    consumer->ignores_names, consumer->keeps_open_states};
    enum order order = consumer->needs_time_order || filter_needs_time_order(&filter)
                           ? ORDER_OVERALL
                       : filter_keeps_open_states(&filter) ? ORDER_CPUS_TOGETHER
                                                           : ORDER_BY_TRACK;

    struct reader *events = arrange(p, decode(p, consumer, course), course, order,
                                    consumer->takes_late_events ? LATE_STAYS : LATE_MOVES);
    events = cancel_open(events, p->cancel); // for what earlier stages have held back
    events = symbolize_open(events, &p->catalog, &p->modules, consumer->symbols);
    events = filter_open(events, &p->catalog, &filter);
    if (p->catalog.live.is_swept)
        events = sweeper_open(events, &p->catalog, &p->window);
    return consumer->needs_times_from_zero ? shift_open(events, &p->catalog, &p->has_negative_times)
                                           : events;
}

bool pipeline_run(struct pipeline *p, const struct consumer *consumer, struct error *err) {
    SCOPED(reader_close) struct reader *events = pipeline_open(p, consumer);
    return consumer->run(events, &p->catalog, consumer->context, err);
}

void pipeline_forget(struct pipeline *p) {
    inputs_deinit(&p->inputs);
}

void pipeline_deinit(struct pipeline *p) {
    if (p->follow.following)
        registries_free(&p->catalog);
    follow_request_deinit(&p->follow);
    inputs_deinit(&p->inputs);
    rule_set_deinit(&p->rules);
    buffer_deinit(&p->descriptor_sets);
    modules_deinit(&p->modules);
    clock_sync_deinit(&p->clock_sync);
    selection_deinit(&p->selection);
    catalog_deinit(&p->catalog);
    load_cache_deinit(&p->cache);
}
