#include "stages/ties.h"

struct tie {
    struct event event;
    size_t place; // in the group
};

struct tie_lists {
    VEC(struct tie) all, completes, flows;
};

static int by_track(const void *a_, const void *b_, void *context) {
    (void)context;
    const struct tie *a = a_, *b = b_;
    return a->event.track != b->event.track ? COMPARE(a->event.track, b->event.track)
                                            : COMPARE(a->place, b->place);
}

static int longest_first(const void *a_, const void *b_, void *context) {
    (void)context;
    const struct tie *a = a_, *b = b_;
    return a->event.dur != b->event.dur ? COMPARE(b->event.dur, a->event.dur)
                                        : COMPARE(a->place, b->place);
}

// The events of one track change places only with each other, and complete events likewise.
static void order_track(struct tie_lists *lists, const struct tie *ties, size_t count,
                        struct event *group) {
    lists->completes.count = lists->flows.count = 0;
    for (size_t i = 0; i < count; i++)
        if (ties[i].event.kind == EVENT_COMPLETE)
            *vec_add(&lists->completes) = ties[i];
    vec_sort(&lists->completes, longest_first, NULL);
    const struct tie *slot = ties;
    for (size_t i = 0, placed = 0; placed < lists->completes.count; i++) {
        if (ties[i].event.kind == EVENT_FLOW)
            *vec_add(&lists->flows) = ties[i];
        else if (ties[i].event.kind == EVENT_COMPLETE)
            group[slot++->place] = lists->completes.at[placed++].event;
        else
            group[slot++->place] = ties[i].event;
    }
    vec_each (flow, &lists->flows)
        group[slot++->place] = flow->event;
}

static void order_group(struct tie_lists *lists, struct event *group, size_t count) {
    lists->all.count = 0;
    for (size_t i = 0; i < count; i++)
        *vec_add(&lists->all) = (struct tie){group[i], i};
    vec_sort(&lists->all, by_track, NULL);
    const struct tie *ties = lists->all.at;
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && ties[end].event.track == ties[start].event.track)
            end++;
        order_track(lists, ties + start, end - start, group);
    }
}

void order_ties(struct batch *batch) {
    struct tie_lists lists = {0};
    struct event *events = batch->events.at;
    for (size_t start = 0, end; start < batch->events.count; start = end) {
        bool has_complete = false;
        for (end = start; end < batch->events.count && events[end].ts == events[start].ts; end++)
            has_complete |= events[end].kind == EVENT_COMPLETE;
        if (has_complete && end - start > 1)
            order_group(&lists, events + start, end - start);
    }
    vec_deinit(&lists.all);
    vec_deinit(&lists.completes);
    vec_deinit(&lists.flows);
}
