// The C functions that the library exports. Each passes its call on to the next allocator. What
// sampling leaves out takes a test and a jump, and all else goes through a function of its own.
#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "libweft-heap/calls.h"
#include "libweft-heap/leftovers.h"
#include "libweft-heap/own_allocator.h"

static struct {
    void *(*malloc)(size_t size);
    void *(*calloc)(size_t count, size_t size);
    void *(*realloc)(void *block, size_t size);
    void (*free)(void *block);
    int (*posix_memalign)(void **block, size_t alignment, size_t size);
    void *(*aligned_alloc)(size_t alignment, size_t size);
    void *(*memalign)(size_t alignment, size_t size);
    void *(*valloc)(size_t size);
    void *(*pvalloc)(size_t size);
} next;

// ---- Starting and ending ----

// Other libraries' constructors allocate before this one's runs. False for a call from inside
// dlsym, which then gets no memory: it asks for some only to describe a failure. If this were
// COLD, GCC would take all that follows it for cold too.
static NOINLINE bool prepare(void) {
    int saved_errno = errno;
    if (phase == UNLINKED) {
        phase = LINKING;
        LINK(malloc), LINK(calloc), LINK(realloc), LINK(free), LINK(posix_memalign);
        LINK(aligned_alloc), LINK(memalign), LINK(valloc), LINK(pvalloc);
        phase = LINKED;
    }
    if (phase == LINKED && environ) {
        phase = PASSING;
        if (profiler_configure())
            phase = PROFILING;
    }
    errno = saved_errno;
    return phase != LINKING;
}

static bool is_ready(void) {
    return LIKELY(phase >= PASSING) || prepare();
}

static void keep_block(void *block) {
    (void)block;
}

// The blocks stay as they are, for whatever may still look at them.
static void at_exit(int status, void *nothing) {
    (void)status, (void)nothing;
    if (is_inside || !leftovers_can_go())
        return;
    phase = ENDING;
    next.free = keep_block;
    leftovers_free();
}

static void after_fork(void) {
    int saved_errno = errno;
    profiler_after_fork();
    leftovers_note_process();
    errno = saved_errno;
}

// Exit handlers run last first, and the one that runs all destructors is not yet registered.
__attribute__((constructor)) static void at_load(void) {
    if (!is_ready() || phase != PROFILING)
        return;
    GUARD(LOCK_NONE);
    is_inside = true;
    profiler_start();
    profiler_note_unseen(own_allocator());
    leftovers_note_process();
    pthread_atfork(NULL, NULL, after_fork);
    on_exit(at_exit, NULL);
    is_inside = false;
}

// ---- Recording ----

static void *no_memory(void) {
    errno = ENOMEM;
    return NULL;
}

// The body of a function that allocates `size` bytes by calling `function(a, b)`.
#define RECORDED(size, function, a, b)                                                             \
    if (!is_ready())                                                                               \
        return no_memory();                                                                        \
    const struct call call = begin_call(NULL, size, true);                                         \
    return end_call(&call, pass_on(a, b, 0, function), size)

static IN_ONE_FRAME void *recorded_malloc(size_t size) {
    RECORDED(size, next.malloc, size, 0);
}

static NOINLINE void *recorded_calloc(size_t count, size_t size) {
    RECORDED(count * size, next.calloc, count, size);
}

static NOINLINE void *recorded_aligned(void *(*const *allocate)(size_t alignment, size_t size),
                                       size_t alignment, size_t size) {
    RECORDED(size, *allocate, alignment, size);
}

static NOINLINE void *recorded_pages(void *(*const *allocate)(size_t size), size_t size) {
    RECORDED(size, *allocate, size, 0);
}

static NOINLINE int recorded_posix_memalign(void **block, size_t alignment, size_t size) {
    if (!is_ready())
        return ENOMEM;
    const struct call call = begin_call(NULL, size, true);
    int error = (int)(intptr_t)pass_on((uintptr_t)block, alignment, size, next.posix_memalign);
    end_call(&call, error ? NULL : *block, size);
    return error;
}

static NOINLINE void *recorded_realloc(void *old, size_t size, bool is_candidate) {
    if (!is_ready())
        return no_memory();
    const struct call call = begin_call(old, size, is_candidate);
    return end_call(&call, pass_on((uintptr_t)old, size, 0, next.realloc), size);
}

static IN_ONE_FRAME void recorded_free(void *block) {
    if (!block || !is_ready())
        return;
    record_free(block);
    pass_on((uintptr_t)block, 0, 0, next.free);
}

static inline __attribute__((always_inline)) void *resize(void *old, size_t size) {
    bool is_skipped = sampling_skips(size);
    return is_skipped && sampling_ignores(old) ? next.realloc(old, size)
                                               : recorded_realloc(old, size, !is_skipped);
}

// ---- Exports ----

EXPORTED void *malloc(size_t size) {
    return sampling_skips(size) ? next.malloc(size) : recorded_malloc(size);
}

// If the product overflows, the call fails and nothing is recorded.
EXPORTED void *calloc(size_t count, size_t size) {
    return sampling_skips(count * size) ? next.calloc(count, size) : recorded_calloc(count, size);
}

EXPORTED void *realloc(void *old, size_t size) {
    return resize(old, size);
}

EXPORTED void *reallocarray(void *old, size_t count, size_t size) {
    size_t total;
    return __builtin_mul_overflow(count, size, &total) ? no_memory() : resize(old, total);
}

EXPORTED void free(void *block) {
    (sampling_ignores(block) ? next.free : recorded_free)(block);
}

// C23's and jemalloc's other ways to free. Their further arguments are only hints, and the next
// allocator may not have them.
#define LIKE_FREE(name, ...)                                                                       \
    EXPORTED void name(__VA_ARGS__);                                                               \
    EXPORTED void name(__VA_ARGS__) {                                                              \
        (sampling_ignores(block) ? next.free : recorded_free)(block);                              \
    }
#define HINT(declaration) __attribute__((unused)) declaration

LIKE_FREE(free_sized, void *block, HINT(size_t size))
LIKE_FREE(free_aligned_sized, void *block, HINT(size_t alignment), HINT(size_t size))
LIKE_FREE(dallocx, void *block, HINT(int flags))
LIKE_FREE(sdallocx, void *block, HINT(size_t size), HINT(int flags))

EXPORTED int posix_memalign(void **block, size_t alignment, size_t size) {
    return (sampling_skips(size) ? next.posix_memalign : recorded_posix_memalign)(block, alignment,
                                                                                  size);
}

EXPORTED void *aligned_alloc(size_t alignment, size_t size) {
    return sampling_skips(size) ? next.aligned_alloc(alignment, size)
                                : recorded_aligned(&next.aligned_alloc, alignment, size);
}

EXPORTED void *memalign(size_t alignment, size_t size) {
    return sampling_skips(size) ? next.memalign(alignment, size)
                                : recorded_aligned(&next.memalign, alignment, size);
}

EXPORTED void *valloc(size_t size) {
    return sampling_skips(size) ? next.valloc(size) : recorded_pages(&next.valloc, size);
}

EXPORTED void *pvalloc(size_t size) {
    return sampling_skips(size) ? next.pvalloc(size) : recorded_pages(&next.pvalloc, size);
}
