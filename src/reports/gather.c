// Whether a span has failed is known only at its end, and its samples may be in another file. So to
// select by span, the events are looked at twice: in the store, which numbers spans and samples in
// the order in which they come, and again in its replay for the profile.
#include "reports/gather.h"

#include "store/replay.h"
#include "store/samples.h"

struct gatherer {
    struct profile_request *request;
    const struct selection *selection;
    struct call_tree *tree;
    struct scratch inside[TABLES]; // a bool for each row, of the tables of spans and samples
    uint32_t rows[TABLES];
};

// The first look.

static bool *add_marks(struct gatherer *g, const struct store *store, enum table_number table,
                       struct error *err) {
    g->rows[table] = store->tables[table].rows;
    return scratch_init(&g->inside[table], g->rows[table] + (size_t)1, err) ? g->inside[table].at
                                                                            : NULL;
}

static bool mark_spans(struct gatherer *g, const struct store *store, struct error *err) {
    const struct profile_request *request = g->request;
    struct selection names = {.names = request->in};
    SCOPED(class_test_deinit) struct class_test test = {&names};
    bool *inside = add_marks(g, store, TABLE_SPANS, err), has_any = false;
    if (!inside)
        return false;
    inside[0] = false;
    for (uint32_t row = 1; row <= g->rows[TABLE_SPANS]; row++) {
        inside[row] = inside[span_get(store, SPAN_PARENT, row)] ||
                      ((!request->only_failed || span_get(store, SPAN_RESULT, row)) &&
                       class_test_takes(&test, store->catalog, span_get(store, SPAN_CLASS, row)));
        has_any |= inside[row];
    }
    return has_any || fail(err, "there is no %sspan%s", request->only_failed ? "failed " : "",
                           request->in.count ? " with the name that --in gives" : "");
}

static bool mark_samples(struct gatherer *g, const struct store *store, enum table_number table,
                         bool *has_any, struct error *err) {
    const bool *spans = g->inside[TABLE_SPANS].at;
    bool *inside = add_marks(g, store, table, err);
    for (uint32_t row = 1; inside && row <= g->rows[table]; row++) {
        inside[row] = spans[sample_span(store, table, row)];
        *has_any |= inside[row];
    }
    return inside;
}

static bool mark(struct gatherer *g, struct store *store, struct error *err) {
    bool has_any = false;
    if (!store_link_samples(store, err) || !mark_spans(g, store, err) ||
        !mark_samples(g, store, TABLE_PERF_SAMPLES, &has_any, err) ||
        !mark_samples(g, store, TABLE_STACK_SAMPLES, &has_any, err))
        return false;
    bool has_samples = g->rows[TABLE_PERF_SAMPLES] || g->rows[TABLE_STACK_SAMPLES];
    if (g->request->measure == MEASURES)
        g->request->measure = has_samples ? MEASURE_CPU : MEASURE_SPANS;
    return has_any || !has_samples || g->request->measure != MEASURE_CPU ||
           fail(err, "none of the samples was taken inside those spans");
}

// The second.

// `rows` counts what has come so far.
static bool next_is_inside(const struct gatherer *g, const struct event *event, uint32_t *rows) {
    enum table_number table = TABLE_SPANS;
    if (event->kind == EVENT_SAMPLE)
        table = event->flags & EVENT_IN_PROCESS ? TABLE_STACK_SAMPLES : TABLE_PERF_SAMPLES;
    else if (event->kind != EVENT_BEGIN && event->kind != EVENT_INSTANT)
        return false;
    return ((const bool *)g->inside[table].at)[++rows[table]];
}

static bool sum_up(struct reader *events, struct catalog *catalog, void *gatherer,
                   struct error *err) {
    struct gatherer *g = gatherer;
    struct profile_request *request = g->request;
    SCOPED(profile_deinit) struct profile profile = {catalog};
    SCOPED(class_test_deinit) struct class_test names = {g->selection};
    SCOPED(batch_deinit) struct batch batch = {0};
    uint32_t rows[TABLES] = {0};
    while (reader_next(events, &batch, err) && !batch_is_end(&batch)) {
        vec_each (event, &batch.events) {
            bool counts = !request_has_spans(request) || next_is_inside(g, event, rows);
            if (class_test_takes(&names, catalog, event->class))
                (counts ? profile_add : profile_pass)(&profile, event);
        }
    }
    if (err->failed)
        return false;
    profile_finish(&profile);
    if (request->measure == MEASURES)
        request->measure = profile_default_measure(&profile);
    if (!profile_check(&profile, request->measure, err))
        return false;
    call_tree_add(g->tree, &profile, request->measure);
    call_tree_finish(g->tree);
    return true;
}

static void gatherer_deinit(struct gatherer *g) {
    for (size_t table = 0; table < TABLES; table++)
        scratch_deinit(&g->inside[table]);
}

bool gather_profile(struct pipeline *pipeline, struct profile_request *request,
                    struct call_tree *tree, struct error *err) {
    SCOPED(gatherer_deinit) struct gatherer g = {request, &pipeline->selection, tree};
    // The selection's names must not hide the spans that the request names.
    struct consumer summing = {sum_up, &g, .skip_args = true, .ignores_names = true};
    if (!request_has_spans(request))
        return cached_run(pipeline, &summing, err);
    SCOPED(store_deinit) struct store store = {0};
    if (!cached_load(pipeline, &summing, &store, err) || !mark(&g, &store, err))
        return false;
    SCOPED(reader_close) struct reader *events = replay_open(&store);
    return sum_up(events, store.catalog, &g, err);
}
