#include "stages/ties.h"

struct tie {
    struct event event;
    size_t place; // in the file
};

static int longest_first(const void *a_, const void *b_, void *context) {
    (void)context;
    const struct tie *a = a_, *b = b_;
    return a->event.dur != b->event.dur ? COMPARE(b->event.dur, a->event.dur)
                                        : COMPARE(a->place, b->place);
}

// Complete events change places only with each other.
static void order_group(struct event *group, size_t count) {
    VEC(struct tie) completes = {0};
    VEC(struct event) flows = {0};
    for (size_t i = 0; i < count; i++)
        if (group[i].kind == EVENT_COMPLETE)
            *vec_add(&completes) = (struct tie){group[i], i};
    vec_sort(&completes, longest_first, NULL);
    struct event *out = group;
    for (size_t i = 0, placed = 0; placed < completes.count; i++) {
        if (group[i].kind == EVENT_FLOW)
            *vec_add(&flows) = group[i];
        else
            *out++ = group[i].kind == EVENT_COMPLETE ? completes.at[placed++].event : group[i];
    }
    vec_each (flow, &flows)
        *out++ = *flow;
    vec_deinit(&completes);
    vec_deinit(&flows);
}

void order_ties(struct batch *batch) {
    struct event *events = batch->events.at;
    for (size_t start = 0, end; start < batch->events.count; start = end) {
        bool has_complete = false;
        for (end = start; end < batch->events.count && events[end].ts == events[start].ts; end++)
            has_complete |= events[end].kind == EVENT_COMPLETE;
        if (has_complete && end - start > 1)
            order_group(events + start, end - start);
    }
}
