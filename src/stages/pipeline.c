#include "stages/pipeline.h"

#include "rules/rules.h"
#include "stages/filter.h"
#include "stages/nest.h"
#include "stages/spelling.h"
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
    return unspell_open(events, &p->catalog);
}

static bool find_time_range(struct pipeline *p, struct time_range *range, struct error *err) {
    SCOPED(reader_close)
    struct reader *events =
        start_over(p, &(struct consumer){.raw = TAKES_RAW_PLACED, .skip_args = true});
    SCOPED(batch_deinit) struct batch batch = {0};
    while (reader_next(events, &batch, err) && batch.events.count)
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

static bool attempt(struct pipeline *p, const struct consumer *consumer,
                    struct filter_options *filter, struct error *err) {
    bool needs_nesting = consumer->raw == TAKES_NO_RAW || !inputs_are_in_order(&p->inputs);
    SCOPED(reader_close) struct reader *events = start_over(p, consumer);
    filter->is_sorted = p->must_sort;
    filter->must_sort = &p->must_sort;
    if (needs_nesting)
        events = nest_open(events, &p->catalog, p->must_sort ? NEST_SORTED : NEST_AS_FILED,
                           &p->must_sort);
    events = symbolize_open(events, &p->catalog, &p->modules, consumer->symbols);
    events = filter_open(events, &p->catalog, filter);
    return consumer->run(events, &p->catalog, consumer->context, err);
}

bool pipeline_run(struct pipeline *p, const struct consumer *consumer, struct error *err) {
    const struct selection *selection = &p->selection;
    struct time_range trace = NO_TIME_RANGE;
    if ((is_relative(selection->from) || is_relative(selection->until)) &&
        !find_time_range(p, &trace, err))
        return false;
    struct filter_options filter = {
        .selection = selection,
        .from = resolve(selection->from, trace, INT64_MIN),
        .until = resolve(selection->until, trace, INT64_MAX),
        .cuts_spans = consumer->cuts_spans,
        .ignores_names = consumer->ignores_names,
    };
    p->must_sort |= consumer->needs_time_order;
    for (;; *err = (struct error){0}) {
        bool sorted = p->must_sort, had_overlaps = p->has_overlaps;
        bool ok = attempt(p, consumer, &filter, err);
        p->must_sort |= p->has_overlaps;
        if (ok || (p->must_sort == sorted && p->has_overlaps == had_overlaps))
            return ok;
    }
}

void pipeline_deinit(struct pipeline *p) {
    inputs_deinit(&p->inputs);
    rule_set_deinit(&p->rules);
    modules_deinit(&p->modules);
    selection_deinit(&p->selection);
    catalog_deinit(&p->catalog);
}
