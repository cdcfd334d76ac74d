#include "reports/top.h"

#include "analysis/timings.h"
#include "base/quantile.h"
#include "reports/gather.h"
#include "reports/top_functions.h"

enum { FUNCTIONS_AFTER_SPANS = 20 };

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

static bool put_spread(struct top *top, const struct timing *timing, struct grid *out,
                       struct error *err) {
    size_t count = timing->sums.finished;
    SCOPED(scratch_deinit) struct scratch memory = {0};
    if (!scratch_init(&memory, count * sizeof(outcome), err))
        return false;
    timings_read(&top->spans, timing, memory.at);
    if (timing->sums.failures)
        copy_durations(memory.at, memory.at, count);
    grid_duration(out, rounded_quantile_of(memory.at, count, 50));
    grid_duration(out, rounded_quantile_of(memory.at, count, 99));
    grid_duration(out, timing->sums.max);
    return spool_ok(&top->spans.spool, err);
}

static int by_total(const void *a_, const void *b_, void *catalog) {
    const struct timing *a = a_, *b = b_;
    return a->sums.total != b->sums.total
               ? COMPARE(b->sums.total, a->sums.total)
               : strcmp(catalog_text(catalog, a->key).at, catalog_text(catalog, b->key).at);
}

static bool write_rows(struct top *top, struct grid *out, struct error *err) {
    static const char *const COLUMNS[] = {"name", "count", "total",    "self",      "p50",
                                          "p99",  "max",   "failures", "unfinished"};
    enum { SPREAD_COLUMNS = 3 };
    for (size_t i = 0; i < COUNT_OF(COLUMNS); i++)
        grid_add_column(out, COLUMNS[i]);
    vec_sort(&top->spans.all, by_total, top->catalog);
    vec_each (timing, &top->spans.all) {
        const struct span_sums *sums = &timing->sums;
        grid_text(out, catalog_text(top->catalog, timing->key));
        grid_integer(out, sums->finished + sums->unfinished);
        grid_duration(out, sums->total);
        grid_duration(out, sums->self);
        if (sums->finished && !put_spread(top, timing, out, err))
            return false;
        for (int i = 0; i < SPREAD_COLUMNS && !sums->finished; i++)
            grid_null(out);
        grid_integer(out, sums->failures);
        grid_integer(out, sums->unfinished);
    }
    grid_finish(out);
    return true;
}

static bool write_tables(struct top *top, struct grid *out, struct error *err) {
    profile_finish(&top->profile);
    enum measure measure = profile_default_measure(&top->profile);
    if (top->spans.all.count && measure == MEASURE_CPU &&
        profile_main_event(&top->profile).is_switch)
        measure = profile_has(&top->profile, MEASURE_ALLOCATED) ? MEASURE_ALLOCATED : MEASURES;
    bool has_spans = top->spans.all.count, has_functions = measure != MEASURES;
    if ((has_spans || !has_functions) && !write_rows(top, out, err))
        return false;
    if (!has_functions || (has_spans && out->style != GRID_TEXT))
        return true;
    SCOPED(call_tree_deinit) struct call_tree tree = {0};
    call_tree_add(&tree, &top->profile, measure);
    call_tree_finish(&tree);
    report_functions(&tree, has_spans ? FUNCTIONS_AFTER_SPANS : SIZE_MAX, out);
    return true;
}

static void top_deinit(struct top *top) {
    timings_deinit(&top->spans);
    profile_deinit(&top->profile);
    class_test_deinit(&top->profiled);
}

bool report_top(struct reader *events, struct catalog *catalog, const struct selection *selection,
                struct grid *out, struct error *err) {
    SCOPED(top_deinit)
    struct top top = {catalog, {catalog, selection}, .profile = {catalog}, .profiled = {selection}};
    SCOPED(batch_deinit) struct batch batch = {0};
    while (reader_next(events, &batch, err) && !batch_is_end(&batch))
        vec_each (event, &batch.events)
            add_event(&top, event);
    return !err->failed && spool_ok(&top.spans.spool, err) && write_tables(&top, out, err);
}
