// blocks.h: the recorded blocks that are live, by address. A zeroed table is empty.
//
// Threads may share it. It is in shards by the region of the address, since allocators give each
// thread regions of its own. Most blocks die young, so the newest are kept apart, where they stay
// in the processor's cache.
#pragma once

#include "libweft-heap/lock.h"
#include "wire/heap.h"

struct block {
    uintptr_t address; // 0 for none
    size_t size;
    struct heap_stack *stack;
};

enum { BLOCK_SHARDS = 64, YOUNG_BLOCKS = 2048 };

struct blocks {
    struct shard {
        _Alignas(CACHE_LINE) struct spin_lock lock;
        struct block *slots;
        size_t count, capacity;
        struct block young[YOUNG_BLOCKS];
        struct block waiting; // for its slot to be fetched
    } shards[BLOCK_SHARDS];
};

// Leaves in `block` none, or one whose address has been given out again. Fails if there is no
// memory.
bool blocks_swap(struct blocks *blocks, struct block *block);
struct block blocks_take(struct blocks *blocks, uintptr_t address);
