// calls.h: what each exported function does around its call of the next allocator.
#pragma once

#include <errno.h>

#include "libweft-heap/profiler.h"
#include "libweft-heap/sampling.h"

// Only these and pass_on call the next allocator or exec, and nothing else outside the library.
#define EXPORTED __attribute__((visibility("default"), section(HEAP_PASSING_SECTION)))
// For the commonest calls. Each frame of the library's own is one more to unwind.
#define IN_ONE_FRAME __attribute__((noinline, flatten))

// Fills in a member of the file's `next`.
#define LINK(name) (next.name = (__typeof__(next.name))dlsym(RTLD_NEXT, #name))

// Making a thread allocates, so the first call comes while there is only one.
SHARED enum phase { UNLINKED, LINKING, LINKED, PASSING, PROFILING, ENDING } phase;

// While set, the thread's calls are the profiler's, the next allocator's, or a signal handler's.
SHARED THREAD_LOCAL volatile bool is_inside;

// Any of an allocator's functions. On both processors, a function can be given more words than it
// takes, and asked for a result that it does not have.
typedef void *next_function(uintptr_t a, uintptr_t b, uintptr_t c);

// Calls it. If an exception comes out of it, the thread is no longer inside.
void *pass_on(uintptr_t a, uintptr_t b, uintptr_t c, void *function);

// Lasts from before the call of the next allocator until after it.
struct call {
    bool is_outermost, is_picked;
    struct block old;
};

static inline struct call begin_call(void *old, size_t size, bool is_candidate) {
    if (is_inside || phase < PROFILING)
        return (struct call){0};
    is_inside = true;
    int saved_errno = errno;
    struct call call = {true, is_candidate && phase == PROFILING && sampling_picks(size)};
    if (old && !sampling_ignores(old))
        call.old = profiler_take(old);
    errno = saved_errno;
    return call;
}

static inline void *end_call(const struct call *call, void *block, size_t size) {
    if (!call->is_outermost)
        return block;
    int saved_errno = errno;
    if (block || !size)
        profiler_freed(call->old);
    else
        profiler_put_back(call->old);
    if (block && call->is_picked)
        profiler_allocated(block, size);
    errno = saved_errno;
    is_inside = false;
    return block;
}

// It is counted first, so that the block's next owner does not add to the peak beside it.
static inline void record_free(void *block) {
    const struct call call = begin_call(block, 0, false);
    end_call(&call, NULL, 0);
}
