#include "reports/top.h"

#include "analysis/state_clock.h"
#include "analysis/timings.h"
#include "pipeline/filtered_replay.h"
#include "reports/span_rows.h"
#include "reports/top_functions.h"

static const struct diagnostic ONLY_SCHEDULING = {"only_scheduling", SEVERITY_INFO,
                                                  "traces of which `weft sched` tells more"};

struct top {
    struct catalog *catalog;
    struct timings spans;
    struct profile profile; // of all but spans
    struct class_test profiled;
};

static void add_event(struct top *top, const struct event *event) {
    if (likely(event->kind != EVENT_SAMPLE && event->kind != EVENT_HEAP))
        timings_add(&top->spans, event, GROUP_BY_NAME);
    else if (class_test_takes_event(&top->profiled, top->catalog, event))
        profile_add(&top->profile, event);
}

static int by_total(const void *a_, const void *b_, void *catalog) {
    const struct timing *a = a_, *b = b_;
    return a->sums.total != b->sums.total
               ? COMPARE(b->sums.total, a->sums.total)
               : strcmp(catalog_text(catalog, a->key).at, catalog_text(catalog, b->key).at);
}

static bool write_rows(struct top *top, struct grid *out, struct error *err) {
    span_rows_add_columns(out, NULL, top->spans.states);
    vec_sort(&top->spans.all, by_total, top->catalog);
    vec_each (timing, &top->spans.all) {
        grid_text(out, catalog_text(top->catalog, timing->key));
        if (!span_rows_put_timings(out, &top->spans, timing, 1, err))
            return false;
    }
    grid_finish(out);
    return true;
}

static bool write_tables(struct top *top, struct grid *out, struct error *err) {
    profile_finish(&top->profile);
    enum measure measure = profile_default_measure(&top->profile);
    if (top->spans.all.count && measure == MEASURE_CPU &&
        profile_main_event(&top->profile).kind != SAMPLED_COUNTER)
        measure = profile_has(&top->profile, MEASURE_ALLOCATED) ? MEASURE_ALLOCATED : MEASURES;
    bool has_spans = top->spans.all.count, has_functions = measure != MEASURES;
    if ((has_spans || !has_functions) && !write_rows(top, out, err))
        return false;
    if (!has_functions || (has_spans && out->style != GRID_TEXT))
        return true;
    SCOPED(call_tree_deinit) struct call_tree tree = {0};
    call_tree_add(&tree, &top->profile, measure);
    call_tree_finish(&tree);
    report_functions(&tree, NULL, has_spans ? FUNCTIONS_AFTER_SPANS : SIZE_MAX, out);
    return true;
}

static void top_deinit(struct top *top) {
    timings_deinit(&top->spans);
    profile_deinit(&top->profile);
    class_test_deinit(&top->profiled);
}

static bool has_more_than_scheduling(const struct top *top, const struct store *store) {
    struct sampled_event sampled = profile_main_event(&top->profile);
    if ((sampled.samples && sampled.kind == SAMPLED_COUNTER) || store->tables[TABLE_HEAP].rows)
        return true;
    for (uint32_t span = 1; span <= store->tables[TABLE_SPANS].rows; span++)
        if (!(span_get(store, SPAN_HAS, span) & SPAN_IS_INSTANT) &&
            !catalog_is_for_handlers(store->catalog, span_get(store, SPAN_TRACK, span)))
            return true;
    return false;
}

static struct top empty_top(struct pipeline *p) {
    return (struct top){&p->catalog,
                        {&p->catalog, &p->selection},
                        .profile = {&p->catalog},
                        .profiled = {&p->selection}};
}

static bool add_events(struct reader *events, struct catalog *catalog, void *top_,
                       struct error *err) {
    (void)catalog;
    struct top *top = top_;
    SCOPED(batch_deinit) struct batch batch = {0};
    while (reader_next(events, &batch, err) && !batch_is_end(&batch))
        vec_each (event, &batch.events)
            add_event(top, event);
    return !err->failed && spool_ok(&top->spans.spool, err);
}

// The store has the whole trace, since a span that crosses a bound needs its states on both sides.
static bool add_store(struct top *top, const struct store *store, struct state_clock *states,
                      struct error *err) {
    if (store->tables[TABLE_THREAD_STATES].rows) {
        if (!state_clock_init(states, store, err))
            return false;
        top->spans.states = states;
    }
    SCOPED(reader_close) struct reader *events = filtered_replay_open(store, top->spans.selection);
    return add_events(events, top->catalog, top, err);
}

bool report_top(struct pipeline *pipeline, struct grid *out, struct error *err) {
    SCOPED(store_deinit) struct store store = {0};
    SCOPED(state_clock_deinit) struct state_clock states = {0};
    SCOPED(top_deinit) struct top top = empty_top(pipeline);
    struct consumer adding = {add_events, &top, .skip_args = true, .ignores_names = true,
                              .symbols = SYMBOLS_BY_THE_END};
    if (!cached_run_or_load_states(pipeline, &adding, &store, err))
        return false;
    if (store.catalog) {
        top_deinit(&top);
        top = empty_top(pipeline);
        if (!add_store(&top, &store, &states, err))
            return false;
    }
    if (top.spans.states && !has_more_than_scheduling(&top, &store))
        diagnostics_report(&top.catalog->diagnostics, &ONLY_SCHEDULING,
                           "the trace has scheduling, and no spans on its threads; `weft sched` "
                           "shows their times and latencies");
    return write_tables(&top, out, err);
}
