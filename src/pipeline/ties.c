#include "pipeline/ties.h"

#include "model/gaps.h"

enum rank { RANK_END, RANK_COMPLETE, RANK_REST };

struct tie {
    struct event event;
    size_t place; // in the group
    enum rank rank;
};

static bool ends_go_first(const struct tie_breaker *t, const struct event *event) {
    return t->catalog->tracks.at[event->track].ends_go_first;
}

static int64_t length_of(const struct event *event) {
    return event->flags & EVENT_ENDLESS ? INT64_MAX : event->dur;
}

static int longest_first(const void *a_, const void *b_, void *context) {
    (void)context;
    const struct tie *a = a_, *b = b_;
    int order = COMPARE(length_of(&b->event), length_of(&a->event));
    return order ? order : COMPARE(a->place, b->place);
}

// File order.

static int by_track(const void *a_, const void *b_, void *context) {
    (void)context;
    const struct tie *a = a_, *b = b_;
    return a->event.track != b->event.track ? COMPARE(a->event.track, b->event.track)
                                            : COMPARE(a->place, b->place);
}

// The events of one track change places only with each other, and complete events likewise.
static void order_track(struct tie_breaker *t, const struct tie *ties, size_t count,
                        struct event *group) {
    t->completes.count = t->flows.count = 0;
    for (size_t i = 0; i < count; i++)
        if (ties[i].event.kind == EVENT_COMPLETE)
            *vec_add(&t->completes) = ties[i];
    vec_sort(&t->completes, longest_first, NULL);
    const struct tie *slot = ties;
    for (size_t i = 0, placed = 0; placed < t->completes.count; i++) {
        if (ties[i].event.kind == EVENT_FLOW)
            *vec_add(&t->flows) = ties[i];
        else if (ties[i].event.kind == EVENT_COMPLETE)
            group[slot++->place] = t->completes.at[placed++].event;
        else
            group[slot++->place] = ties[i].event;
    }
    vec_each (flow, &t->flows)
        group[slot++->place] = flow->event;
}

static void order_as_filed(struct tie_breaker *t, struct event *group, size_t count) {
    t->all.count = 0;
    for (size_t i = 0; i < count; i++)
        if (!ends_go_first(t, &group[i]))
            *vec_add(&t->all) = (struct tie){group[i], i};
    vec_sort(&t->all, by_track, NULL);
    const struct tie *ties = t->all.at;
    for (size_t start = 0, end = 0; start < t->all.count; start = end) {
        while (end < t->all.count && ties[end].event.track == ties[start].event.track)
            end++;
        order_track(t, ties + start, end - start, group);
    }
}

// Ends first.

static int by_rank(const void *a_, const void *b_, void *context) {
    const struct tie *a = a_, *b = b_;
    if (a->rank != b->rank)
        return COMPARE(a->rank, b->rank);
    return a->rank == RANK_COMPLETE ? longest_first(a, b, context) : COMPARE(a->place, b->place);
}

// Changes the number of open begins of the event's track or key that have `name`, or with 0 any
// name. False if there is none to take away.
static bool count_begins(struct tie_breaker *t, const struct event *event, uint32_t name,
                         int change) {
    uint64_t scope = pack_pair(event->track, name);
    uint64_t key = event->flags & EVENT_KEYED ? event->key : 0;
    uint64_t open = map_get(&t->begins, scope, key);
    if (open == 0 && change < 0)
        return false;
    map_put(&t->begins, scope, key, open + change);
    return true;
}

static enum rank rank_of(struct tie_breaker *t, const struct event *event) {
    if (event->kind == EVENT_COMPLETE || event->flags & EVENT_ENDLESS)
        return RANK_COMPLETE;
    uint32_t name = t->catalog->classes.at[event->class].name;
    if (event->kind == EVENT_BEGIN) {
        count_begins(t, event, 0, 1);
        if (name && event->flags & EVENT_KEYED)
            count_begins(t, event, name, 1);
    }
    if (unlikely(event_cuts_spans(event)))
        map_put(&t->cut_tracks, event->track, 0, true);
    if (event->kind != EVENT_END ||
        (unlikely(t->cut_tracks.count) && map_get(&t->cut_tracks, event->track, 0)))
        return RANK_REST;
    if (name && event->flags & EVENT_KEYED && event->flags & EVENT_ENDS_BY_NAME &&
        !count_begins(t, event, name, -1))
        return RANK_END;
    return count_begins(t, event, 0, -1) ? RANK_REST : RANK_END;
}

static void order_by_rank(struct tie_breaker *t, struct event *group, size_t count) {
    t->all.count = t->places.count = 0;
    bool is_in_order = true;
    for (size_t i = 0; i < count; i++) {
        if (!ends_go_first(t, &group[i]))
            continue;
        struct tie *tie = vec_add(&t->all);
        tie->event = group[i];
        tie->place = i;
        tie->rank = rank_of(t, &group[i]);
        is_in_order &= tie == t->all.at || by_rank(tie - 1, tie, NULL) < 0;
        *vec_add(&t->places) = i;
    }
    if (t->begins.count)
        map_deinit(&t->begins);
    if (t->cut_tracks.count)
        map_deinit(&t->cut_tracks);
    if (is_in_order)
        return;
    vec_sort(&t->all, by_rank, NULL);
    for (size_t i = 0; i < t->all.count; i++)
        group[t->places.at[i]] = t->all.at[i].event;
}

static void order_group(struct tie_breaker *t, struct event *group, size_t count) {
    bool has_ranked = false, has_filed = false;
    for (const struct event *event = group; event < group + count; event++) {
        if (ends_go_first(t, event))
            has_ranked |= event->kind == EVENT_COMPLETE || event->kind == EVENT_END;
        else
            has_filed |= event->kind == EVENT_COMPLETE;
    }
    if (has_ranked)
        order_by_rank(t, group, count);
    if (has_filed)
        order_as_filed(t, group, count);
}

void order_ties(struct tie_breaker *t, struct batch *batch) {
    struct event *events = batch->events.at;
    for (size_t start = 0, end = 0; start < batch->events.count; start = end) {
        while (end < batch->events.count && events[end].ts == events[start].ts)
            end++;
        if (end - start > 1)
            order_group(t, events + start, end - start);
    }
}

void tie_breaker_deinit(struct tie_breaker *t) {
    vec_deinit(&t->all);
    vec_deinit(&t->completes);
    vec_deinit(&t->flows);
    vec_deinit(&t->places);
    map_deinit(&t->begins);
}
