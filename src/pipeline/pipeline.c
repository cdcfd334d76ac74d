#include "pipeline/pipeline.h"

#include "model/sorter.h"
#include "pipeline/as_args.h"
#include "pipeline/filter.h"
#include "pipeline/nest.h"
#include "pipeline/rules/rules.h"
#include "symbols/unwind.h"

static struct reader *start_over(struct pipeline *p, const struct consumer *consumer) {
    catalog_deinit(&p->catalog);
    catalog_init(&p->catalog);
    struct reader *events =
        inputs_open(&p->inputs, &p->catalog, unwinder_open(&p->modules), consumer->skip_args);
    if (consumer->raw != TAKES_RAW || selection_has_threads(&p->selection))
        events = rules_open(
            events, &p->catalog,
            (struct rules_options){&p->rules, consumer->raw != TAKES_NO_RAW,
                                   consumer->skip_names && !selection_has_names(&p->selection),
                                   &p->has_overlaps});
    events = decode_from_args_open(events, &p->catalog);
    return inputs_are_several(&p->inputs) || clock_sync_has_requests(&p->clock_sync)
               ? clock_sync_open(events, &p->catalog, &p->clock_sync)
               : events;
}

static bool find_time_range(struct pipeline *p, struct time_range *range, struct error *err) {
    SCOPED(reader_close)
    struct reader *events =
        start_over(p, &(struct consumer){.raw = TAKES_RAW_PLACED, .skip_args = true});
    SCOPED(batch_deinit) struct batch batch = {0};
    while (reader_next(events, &batch, err) && !batch_is_end(&batch))
        vec_each (event, &batch.events)
            time_range_include(range, event);
    return !err->failed;
}

static bool is_relative(struct time_bound bound) {
    return bound.kind == BOUND_AFTER_START || bound.kind == BOUND_BEFORE_END;
}

static int64_t resolve(struct time_bound bound, struct time_range trace, int64_t otherwise) {
    switch (bound.kind) {
    case BOUND_ABSOLUTE:
        return bound.ns;
    case BOUND_AFTER_START:
        return add_clamped(trace.start, bound.ns);
    case BOUND_BEFORE_END:
        return subtract_clamped(trace.end, bound.ns);
    default:
        return otherwise;
    }
}

// What the selection's bounds came to, on the clocks as they were then.
struct resolved_range {
    bool is_known;
    unsigned version;
    struct time_range range;
};

static bool resolve_range(struct pipeline *p, const struct selection *selection,
                          struct resolved_range *resolved, struct error *err) {
    if (resolved->is_known && resolved->version == p->clock_sync.version)
        return true;
    struct time_range trace = NO_TIME_RANGE;
    if ((is_relative(selection->from) || is_relative(selection->until)) &&
        !find_time_range(p, &trace, err))
        return false;
    *resolved = (struct resolved_range){
        true,
        p->clock_sync.version,
        {resolve(selection->from, trace, INT64_MIN), resolve(selection->until, trace, INT64_MAX)}};
    return true;
}

static bool attempt(struct pipeline *p, const struct consumer *consumer,
                    const struct selection *selection, struct time_range range, struct error *err) {
    bool needs_nesting = consumer->raw == TAKES_NO_RAW || clock_sync_has_requests(&p->clock_sync) ||
                         !inputs_are_in_order(&p->inputs);
    SCOPED(reader_close) struct reader *events = start_over(p, consumer);
    if (needs_nesting)
        events = nest_open(events, &p->catalog, p->must_sort ? NEST_SORTED : NEST_AS_FILED,
                           &p->must_sort);
    events = symbolize_open(events, &p->catalog, &p->modules, consumer->symbols);
    struct filter_options filter = {
        .selection = selection,
        .from = range.start,
        .until = range.end,
        .cuts_spans = consumer->cuts_spans,
        .ignores_names = consumer->ignores_names,
        .is_sorted = p->must_sort,
        .must_sort = &p->must_sort,
    };
    events = filter_open(events, &p->catalog, &filter);
    if (consumer->rest)
        events = sorted_open(events);
    bool ok = consumer->run(events, &p->catalog, consumer->context, err);
    if (ok && consumer->rest) {
        *consumer->rest = events;
        events = NULL;
    }
    return ok;
}

// It grows whenever a run has failed only because it found out how to go about the next.
static unsigned lessons(const struct pipeline *p) {
    return p->must_sort + p->has_overlaps + p->clock_sync.version;
}

static bool run_until_settled(struct pipeline *p, const struct consumer *consumer,
                              const struct selection *selection, bool may_fit, struct error *err) {
    struct resolved_range resolved = {0};
    p->must_sort |= consumer->needs_time_order;
    for (;; *err = (struct error){0}) {
        if (may_fit && p->clock_sync.wants_fitting && p->clock_sync.state != CLOCKS_FITTED &&
            !p->fit_clocks(p, err))
            return false;
        unsigned before = lessons(p);
        bool ok = resolve_range(p, selection, &resolved, err) &&
                  attempt(p, consumer, selection, resolved.range, err);
        p->must_sort |= p->has_overlaps;
        if (ok || lessons(p) == before)
            return ok;
    }
}

bool pipeline_run(struct pipeline *p, const struct consumer *consumer, struct error *err) {
    p->clock_sync.wants_fitting |= p->clock_sync.named.count > 0;
    return run_until_settled(p, consumer, &p->selection, p->fit_clocks, err);
}

bool pipeline_run_unfiltered(struct pipeline *p, const struct consumer *consumer,
                             struct error *err) {
    return run_until_settled(p, consumer, &(struct selection){0}, false, err);
}

void pipeline_forget(struct pipeline *p) {
    inputs_deinit(&p->inputs);
    clock_sync_forget(&p->clock_sync);
    p->has_overlaps = p->must_sort = false;
}

void pipeline_deinit(struct pipeline *p) {
    inputs_deinit(&p->inputs);
    rule_set_deinit(&p->rules);
    modules_deinit(&p->modules);
    clock_sync_deinit(&p->clock_sync);
    selection_deinit(&p->selection);
    catalog_deinit(&p->catalog);
}
