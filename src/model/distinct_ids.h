// distinct_ids.h: tells apart entries of the catalog that a format would take for one, such as two
// processes with one pid. A zeroed one has met none.
#pragma once

#include "base/map.h"
#include "model/catalog.h"
#include "model/event.h"

struct distinct_ids {
    VEC(uint32_t) ranks; // by id; one more than the rank
    struct map counts;   // by key
};

// How many others with this key were asked about before `id` first was.
static inline uint32_t duplicate_rank(struct distinct_ids *n, uint32_t id, uint64_t a, uint64_t b) {
    uint32_t *rank = vec_slot(&n->ranks, id);
    if (unlikely(!*rank))
        map_put(&n->counts, a, b, *rank = map_get(&n->counts, a, b) + 1);
    return *rank - 1;
}

// For an entry that only stands in for the first with its key.
static inline void duplicate_exempt(struct distinct_ids *n, uint32_t id) {
    *vec_slot(&n->ranks, id) = 1;
}

// Among the counters of its process.
uint32_t counter_rank(struct distinct_ids *n, const struct catalog *catalog, uint32_t track);

// No format is written with several machines, so the numbers of each get a range of their own.
int64_t written_pid(const struct catalog *catalog, uint32_t process);
int64_t written_tid(const struct catalog *catalog, uint32_t thread);
void count_machines_renumbered(struct catalog *catalog);

// These give a pid or a tid that no other has, or for a tid none of its process.
int64_t distinct_pid(struct distinct_ids *n, struct catalog *catalog, uint32_t process);
int64_t distinct_tid(struct distinct_ids *n, struct catalog *catalog, uint32_t thread);
// The same for the CPU of a switch, a wakeup or a wait, since each input has its own. 0 for none.
int32_t distinct_cpu(struct distinct_ids *n, struct catalog *catalog, const struct event *event);
// For a format in which the tid 0 stands for the main thread. Comes before distinct_tid.
void reserve_tid_zero(struct distinct_ids *n, uint32_t process);

void distinct_ids_deinit(struct distinct_ids *n);
