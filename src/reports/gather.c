// Whether a span has failed is known only at its end, and its samples may be in another file. So to
// select by span, the events are looked at twice: in the store, which numbers spans and samples in
// the order in which they come, and again in its replay for the profile.
#include "reports/gather.h"

#include "analysis/wall_profile.h"
#include "pipeline/filtered_replay.h"
#include "reports/labels.h"
#include "store/replay.h"

struct gatherer {
    struct profile_request *request;
    const struct selection *selection;
    struct call_tree *tree;
    struct scope *scope;       // NULL if the events have been filtered
    struct labeller *labeller; // may be NULL
    uint32_t rows[TABLES];     // that have come so far
};

static bool next_counts(struct gatherer *g, const struct event *event) {
    if (!g->scope)
        return true;
    if (event->kind == EVENT_SAMPLE) {
        enum table_number table =
            event->flags & EVENT_IN_PROCESS ? TABLE_STACK_SAMPLES : TABLE_PERF_SAMPLES;
        return scope_has_sample(g->scope, table, ++g->rows[table]);
    }
    return (event->kind == EVENT_BEGIN || event->kind == EVENT_INSTANT) &&
           scope_has_span(g->scope, ++g->rows[TABLE_SPANS]);
}

static bool add_events(struct gatherer *g, struct reader *events, struct profile *profile,
                       struct error *err) {
    SCOPED(class_test_deinit) struct class_test names = {g->selection};
    SCOPED(batch_deinit) struct batch batch = {0};
    while (reader_next(events, &batch, err) && !batch_is_end(&batch)) {
        vec_each (event, &batch.events) {
            bool counts = next_counts(g, event);
            if (g->labeller && (event->kind == EVENT_SAMPLE || event->kind == EVENT_HEAP))
                profile->owner = catalog_intern(profile->catalog, event_label(g->labeller, event));
            if (class_test_takes_event(&names, profile->catalog, event))
                (counts ? profile_add : profile_pass)(profile, event);
        }
    }
    profile_finish(profile);
    return !err->failed;
}

static bool settle_measure(struct gatherer *g, const struct profile *profile, struct error *err) {
    enum measure *measure = &g->request->measure;
    bool has_samples = g->scope && store_sample_count(g->scope->store);
    if (*measure == MEASURES)
        *measure = has_samples ? MEASURE_CPU : profile_default_measure(profile);
    if (g->labeller && *measure == MEASURE_SPANS)
        *measure = MEASURE_CPU; // for the message that the filters have left none
    return !has_samples || *measure != MEASURE_CPU || profile_has(profile, MEASURE_CPU) ||
           fail(err, "none of the samples was taken inside those spans");
}

static bool sum_up(struct reader *events, struct catalog *catalog, void *gatherer,
                   struct error *err) {
    struct gatherer *g = gatherer;
    const struct profile_request *request = g->request;
    SCOPED(profile_deinit) struct profile profile = {catalog};
    if (!add_events(g, events, &profile, err) || !settle_measure(g, &profile, err))
        return false;
    if (part_of(request->measure) == PART_STATES &&
        !profile_add_states(&profile, g->scope,
                            (struct wall_options){request->measure, request->marks_blocked}, err))
        return false;
    if (!profile_check(&profile, request->measure, err))
        return false;
    call_tree_add(g->tree, &profile, request->measure);
    call_tree_finish(g->tree);
    return true;
}

static bool needs_scope(const struct profile_request *request) {
    return request_has_spans(request) || part_of(request->measure) == PART_STATES;
}

static bool sum_replay(struct gatherer g, struct store *store, struct error *err) {
    const struct profile_request *request = g.request;
    SCOPED(reader_close)
    struct reader *events = g.labeller ? replay_open_with_arg_sets(store) : replay_open(store);
    if (!needs_scope(request)) {
        events = filter_replay(events, store, g.selection);
        return sum_up(events, store->catalog, &g, err);
    }
    SCOPED(scope_deinit) struct scope scope;
    scope_init(g.scope = &scope, store, g.selection);
    if (request_has_spans(request) &&
        !scope_narrow(&scope, &request->in, request->only_failed, err))
        return false;
    return sum_up(events, store->catalog, &g, err);
}

bool gather_from_store(struct store *store, const struct selection *selection,
                       struct profile_request *request, struct call_tree *tree, struct error *err) {
    struct gatherer g = {request, selection, tree};
    SCOPED(labeller_deinit) struct labeller labeller = {0};
    if (request->by) {
        labeller_init(g.labeller = &labeller, store, request->by);
        if (!labels_any_stack(&labeller))
            return fail_for_no_label(&labeller, "sample or allocation", err);
    }
    return sum_replay(g, store, err);
}

bool gather_profile(struct pipeline *pipeline, struct profile_request *request,
                    struct call_tree *tree, struct error *err) {
    struct gatherer g = {request, &pipeline->selection, tree};
    // The selection's names must not hide the spans that the request names.
    struct consumer summing = {sum_up, &g, .skip_args = !request->by, .ignores_names = true};
    if (!needs_scope(request) && !request->by)
        return cached_run(pipeline, &summing, err);
    SCOPED(store_deinit) struct store store = {0};
    return cached_load_whole(pipeline, &summing, &store, err) &&
           gather_from_store(&store, g.selection, request, tree, err);
}
