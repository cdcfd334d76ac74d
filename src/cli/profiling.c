#include "cli/profiling.h"

#include "cli/progress.h"

void profiling_settle(struct profiling *p, const struct command *command) {
    static const char *const NAMES[MEASURES] = {
        [MEASURE_CPU] = "cpu",         [MEASURE_ALLOCATED] = "allocated",
        [MEASURE_PEAK] = "peak",       [MEASURE_LEAKED] = "leaked",
        [MEASURE_SPANS] = "spans",     [MEASURE_ALLOCATIONS] = "allocations",
        [MEASURE_BLOCKED] = "blocked", [MEASURE_WALL] = "wall",
    };
    struct profile_request *request = &p->request;
    vec_each (word, &p->in)
        *vec_add(&request->in) = *word;
    request->measure = p->of ? 0 : MEASURES;
    while (request->measure < MEASURES && strcmp(NAMES[request->measure], p->of) != 0)
        request->measure++;
    if (p->of && request->measure == MEASURES)
        wrong_usage(command, "--of takes one of " MEASURE_NAMES "; and not \"%s\"", p->of);
    if (p->of && part_of(request->measure) == PART_HEAPS && request_has_spans(request))
        wrong_usage(command, "allocations do not know their span, so --of %s takes no %s", p->of,
                    p->in.count ? "--in" : "--failed");
}

bool profiling_run(struct profiling *p, struct reading *reading) {
    bool ok = gather_profile(&reading->pipeline, &p->request, &p->tree, &reading->err);
    progress_clear();
    return ok;
}

void profiling_deinit(struct profiling *p) {
    vec_deinit(&p->in);
    vec_deinit(&p->request.in);
    call_tree_deinit(&p->tree);
}
