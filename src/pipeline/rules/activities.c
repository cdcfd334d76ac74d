#include "pipeline/rules/activities.h"

struct activity {
    struct trace_id root;
    uint64_t key;
    uint64_t open;      // starts that have no stop yet
    uint64_t last_stop; // counts from 0
    size_t next_free;   // one more than the index
};

static struct activity *find(const struct activities *a, struct trace_id id) {
    size_t place = map_get(&a->places, id.low, id.high);
    return place ? &a->all.at[place - 1] : NULL;
}

struct trace_id activities_root(struct activities *a, struct trace_id id) {
    const struct activity *known = find(a, id);
    a->doubtful_roots += !known && a->stops > MAX_STOPPED;
    return known ? known->root : id;
}

static struct activity *add(struct activities *a, struct trace_id id) {
    size_t place = a->first_free ?: a->all.count + 1;
    struct activity *added = vec_slot(&a->all, place - 1);
    a->first_free = added->next_free;
    *added = (struct activity){.key = ++a->keys};
    map_put(&a->places, id.low, id.high, place);
    return added;
}

uint64_t activities_start(struct activities *a, const struct span_ids *ids) {
    struct activity *activity = find(a, ids->id) ?: add(a, ids->id);
    activity->root = ids->root;
    activity->open++;
    return activity->key;
}

// An id that has been used again since that stop stays.
static void forget(struct activities *a, struct trace_id id, uint64_t stop) {
    struct activity *activity = find(a, id);
    if (activity->open || activity->last_stop != stop)
        return;
    activity->next_free = a->first_free;
    a->first_free = activity - a->all.at + 1;
    map_put(&a->places, id.low, id.high, 0);
}

uint64_t activities_stop(struct activities *a, struct trace_id id) {
    struct activity *activity = find(a, id);
    if (!activity || !activity->open)
        return 0;
    activity->open--;
    activity->last_stop = a->stops++;
    struct trace_id *oldest = vec_slot(&a->stopped, activity->last_stop % MAX_STOPPED);
    if (activity->last_stop >= MAX_STOPPED)
        forget(a, *oldest, activity->last_stop - MAX_STOPPED);
    *oldest = id;
    return activity->key;
}

void activities_deinit(struct activities *a) {
    vec_deinit(&a->all);
    vec_deinit(&a->stopped);
    map_deinit(&a->places);
}
