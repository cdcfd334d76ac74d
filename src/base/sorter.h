// sorter.h: puts any number of items in order of their keys, in bounded memory.
//
// Items with equal keys stay in the order in which they were added. Workers sort them in runs,
// which go to a spool and are merged on the way out. A zeroed sorter is empty.
#pragma once

#include "base/spool.h"

struct sorted_item {
    int64_t key;
    uint64_t size; // a whole number of words
    char bytes[];
};

struct unsorted_run {
    struct buffer items;
    VEC(struct sort_key {
        int64_t key;
        uint64_t place; // an item's offset, or a run's number: either way it breaks ties
    })
    keys;
};

struct sorter {
    struct unsorted_run in_hand;
    struct spilled_runs *spilled; // NULL while all is in hand
    size_t next_key;
    bool is_sorted;
};

#define SORTER_RUN_SIZE (8 * MIB)

void sorter_spill(struct sorter *sorter);

// Gives the place for the item's bytes, which is aligned to a word and lasts until the next call.
static inline void *sorter_add(struct sorter *sorter, int64_t key, size_t size) {
    struct unsorted_run *run = &sorter->in_hand;
    size += -size % sizeof(uint64_t);
    if (unlikely(run->items.count + sizeof(struct sorted_item) + size >= SORTER_RUN_SIZE))
        sorter_spill(sorter);
    *vec_add(&run->keys) = (struct sort_key){key, run->items.count};
    struct sorted_item *item = (void *)buffer_extend(&run->items, sizeof *item + size);
    *item = (struct sorted_item){key, size};
    return item->bytes;
}

// Ends the adding, and goes to the first item. It may be called again, for another pass.
void sorter_rewind(struct sorter *sorter);
// NULL after the last, or after a failure. The item lasts until sorter_pop.
const struct sorted_item *sorter_peek(const struct sorter *sorter);
void sorter_pop(struct sorter *sorter);
// Only after sorter_rewind.
bool sorter_ok(const struct sorter *sorter, struct error *err);
// Empties it for more adding, and keeps what memory it can.
void sorter_clear(struct sorter *sorter);
void sorter_deinit(struct sorter *sorter);
