// unwind.h: the calling thread's stack, with or without frame pointers.
//
// Each call site's rule is worked out once. A stack with a frame that has no simple rule, such as a
// signal's, goes to libgcc's unwinder instead.
#pragma once

#include "libweft-heap/lock.h"
#include "libweft-heap/lookup.h"
#include "wire/heap.h"

// A zeroed one is ready. Threads may share it.
struct unwinder {
    struct lookup rules; // by return address
    struct spin_lock lock;
};

struct backtrace {
    size_t depth;
    bool is_cut;
    uint64_t hash; // never 0
    uint64_t frames[HEAP_MOST_FRAMES];
};

SHARED const char __ehdr_start[], __etext[]; // from the linker

static inline bool is_profilers_code(uintptr_t address) {
    return range_has((struct address_range){(uintptr_t)__ehdr_start, (uintptr_t)__etext}, address);
}

// This library's own frames are left out.
void unwind(struct unwinder *unwinder, struct backtrace *out);
void unwinder_forget(struct unwinder *unwinder, struct address_range unloaded);
