// sampling.h: picks allocations by a Poisson process over their bytes.
//
// What is not picked must cost next to nothing. For an allocation, that is a countdown of the
// thread's. For a free, it is one counter of those addresses that are watched and hash alike.
#pragma once

#include <stdatomic.h>

#include "libweft/system.h"
#include "wire/heap.h"

enum { WATCH_COUNTERS = 1 << 17, BLOCK_ALIGNMENT = 16 };

SHARED uint64_t sampling_interval; // 0 to pick everything
SHARED _Atomic uint16_t watch_counters[WATCH_COUNTERS];
SHARED THREAD_LOCAL uint64_t bytes_to_sample;

static inline bool sampling_skips(size_t size) {
    if (!LIKELY(size < bytes_to_sample))
        return false;
    bytes_to_sample -= size;
    return true;
}

// Decides on an allocation that was not skipped.
bool sampling_picks(size_t size);
// The thread will draw numbers of its own, as a forked child must.
void sampling_restart(void);
heap_amount sampling_weigh(size_t size);

// What a picked allocation stands for.
static inline heap_amount sampling_weight(size_t size) {
    return sampling_interval ? sampling_weigh(size) : (heap_amount){1 << HEAP_COUNT_SHIFT, size};
}

// Neighbours have neighbouring counters, so these take a fraction of the cache that the heap does.
static inline _Atomic uint16_t *watch_counter(uintptr_t address) {
    return &watch_counters[address / BLOCK_ALIGNMENT % WATCH_COUNTERS];
}

static inline bool sampling_ignores(const void *block) {
    return LIKELY(sampling_interval &&
                  !atomic_load_explicit(watch_counter((uintptr_t)block), memory_order_relaxed));
}

static inline void sampling_watch(uintptr_t address) {
    if (sampling_interval)
        ++*watch_counter(address);
}

static inline void sampling_unwatch(uintptr_t address) {
    if (sampling_interval)
        --*watch_counter(address);
}
