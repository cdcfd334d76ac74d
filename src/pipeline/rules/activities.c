#include "pipeline/rules/activities.h"

#include "model/sweep.h"

struct activity {
    struct trace_id root;
    uint32_t scope;
    bool is_awaited;
    uint64_t open;      // starts that have no stop yet
    uint64_t last_stop; // counts from 0
    int64_t last_start;
    size_t next_free; // one more than the index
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
    *added = (struct activity){id};
    map_put(&a->places, id.low, id.high, place);
    return added;
}

void activities_start(struct activities *a, const struct span_ids *ids, uint32_t scope) {
    struct activity *activity = find(a, ids->id) ?: add(a, ids->id);
    activity->root = ids->root;
    activity->scope = scope;
    activity->open++;
    activity->last_start = (int64_t)++a->starts;
}

void activities_await(struct activities *a, struct trace_id id) {
    if (!find(a, id))
        add(a, id)->is_awaited = true;
}

struct trace_id activities_late_root(const struct activities *a, struct trace_id root) {
    enum { MAX_STEPS = 1024 }; // ids may form a cycle
    for (int steps = 0; steps < MAX_STEPS; steps++) {
        const struct activity *late = find(a, root);
        if (!late || !late->is_awaited || trace_id_equal(late->root, root))
            break;
        root = late->root;
    }
    return root;
}

static void vacate(struct activities *a, struct activity *activity) {
    activity->next_free = a->first_free;
    a->first_free = activity - a->all.at + 1;
}

// An id that has been used again since that stop stays.
static void forget(struct activities *a, struct trace_id id, uint64_t stop) {
    struct activity *activity = find(a, id);
    if (!activity || activity->open || activity->is_awaited || activity->last_stop != stop)
        return;
    vacate(a, activity);
    map_put(&a->places, id.low, id.high, 0);
}

uint32_t activities_stop(struct activities *a, struct trace_id id) {
    struct activity *activity = find(a, id);
    if (!activity || !activity->open)
        return 0;
    activity->open--;
    activity->last_stop = a->stops++;
    struct trace_id *oldest = vec_slot(&a->stopped, activity->last_stop % MAX_STOPPED);
    if (activity->last_stop >= MAX_STOPPED)
        forget(a, *oldest, activity->last_stop - MAX_STOPPED);
    *oldest = id;
    return activity->scope;
}

void activities_bound(struct activities *a) {
    enum { KEPT_OPEN = 1 << 17 };
    if (likely(a->places.count <= MAX_STOPPED + 2 * KEPT_OPEN))
        return;
    use_list starts = {0};
    vec_each (activity, &a->all)
        if (activity->open)
            *vec_add(&starts) = activity->last_start;
    int64_t oldest = oldest_kept_use(&starts, KEPT_OPEN);
    bool *is_kept = allocate_zeroed(a->all.count + 1);
    vec_each (activity, &a->all) {
        bool is_old = activity->open && activity->last_start < oldest;
        is_kept[activity - a->all.at + 1] = !is_old;
        if (is_old) {
            activity->open = 0;
            vacate(a, activity);
        }
    }
    map_keep_marked(&a->places, is_kept);
    free(is_kept);
}

void activities_deinit(struct activities *a) {
    vec_deinit(&a->all);
    vec_deinit(&a->stopped);
    map_deinit(&a->places);
}
