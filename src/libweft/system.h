// system.h: what the recorder needs from the system, in forms that a signal handler may use.
//
// Rare work, such as a thread's first event or a write to the file, happens under a guard. A guard
// holds off signals and cancellation and keeps errno. Since no handler can interrupt it, it may
// also hold a lock without the risk that a handler waits for its own thread.
#pragma once

#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define NOINLINE __attribute__((noinline))
#define COLD __attribute__((cold, noinline))
#define HOT __attribute__((hot, aligned(CACHE_LINE)))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

// Hidden, so that position-independent code reaches it with one load.
#define SHARED extern __attribute__((visibility("hidden")))

// In a shared library, glibc's default model may call malloc at a thread's first access. musl's
// does not, and musl cannot dlopen a library that uses initial-exec.
#ifdef __GLIBC__
#define THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))
#else
#define THREAD_LOCAL _Thread_local
#endif

#define MICROSECOND UINT64_C(1000)
#define MILLISECOND UINT64_C(1000000)
#define SECOND UINT64_C(1000000000)
enum { KIB = 1024, MIB = 1024 * KIB, CACHE_LINE = 64 };

// Locks are taken in this order.
enum lock {
    LOCK_NONE,
    LOCK_CONTROL, // starting, stopping and forking
    LOCK_SITES,   // the list of call sites and the choice of categories
    LOCK_FILE,    // making, restarting and finishing the trace file, or the kernel's descriptor
    LOCK_COUNT,
};

struct guard {
    sigset_t signals;
    int cancel_state, saved_errno;
    enum lock lock;
};

// Set while libweft has a handler for SIGBUS (faults.h), which guards then leave unblocked.
SHARED atomic_bool weft_guards_admit_faults;

struct guard weft_guard_enter(enum lock lock);
void weft_guard_leave(const struct guard *guard);

// Lasts until the scope ends.
#define GUARD(lock)                                                                                \
    __attribute__((cleanup(weft_guard_leave), unused)) const struct guard guard_##lock =           \
        weft_guard_enter(lock)

// Whether this thread holds the lock, as it does when a callback that runs under it traces.
bool weft_holds_lock(enum lock lock);

// _Fork and clone run no handler of pthread_atfork, but their child finds a page zeroed. So it
// learns what it is when it first takes a lock or a writer. It then frees the locks of the threads
// that are gone, and calls `follow` once, while any new threads wait.
void weft_watch_forks(void (*follow)(void));
void weft_notice_fork(void);

// For a child that knows what it is, in case the kernel has zeroed nothing.
void weft_announce_fork(void);

// Zeroed memory that takes up room only once it is touched, or null. It keeps errno.
void *weft_map(size_t size);
void weft_unmap(void *memory, size_t size);

// As weft_map. A child process finds the first `wiped` bytes zeroed, from Linux 4.14. Those are at
// most a page.
void *weft_map_wiped(size_t size, size_t wiped);

// Puts private memory in place of a mapping of the file that may still be written to.
bool weft_detach(void *memory, size_t size);

// Makes every other thread of the process pass a memory barrier, so that their hot paths need none.
void weft_barrier_prepare(void);
void weft_barrier(void);

void weft_sleep(uint64_t nanoseconds);
uint64_t weft_random(void);

// Stays clear of the standard streams, which the program may have closed and still write to.
int weft_open_descriptor(const char *path, int flags);
// Moves a descriptor that has the number of one of those. Takes -1 too.
int weft_avoid_standard_streams(int fd);

// Reads a small file as a string, without its last line break. Gives "" if it cannot.
void weft_read_text(const char *path, char *text, size_t size);

// Writes "weft: ", the strings and a line break to stderr.
#define WARN(...) weft_warn((const char *const[]){__VA_ARGS__, NULL})
void weft_warn(const char *const *parts);

// As strerror, but safe in a signal handler.
const char *weft_error_text(int error);

static inline void atomic_raise(_Atomic uint64_t *word, uint64_t least) {
    uint64_t old = *word;
    while (old < least && !atomic_compare_exchange_weak(word, &old, least))
        continue;
}

// `least` is a power of two.
static inline size_t power_of_two_within(uint64_t wanted, size_t least, size_t most) {
    size_t size = least;
    while (size < most && 2 * size <= wanted)
        size *= 2;
    return size;
}

// The finalizer of SplitMix64: a bijection that scatters nearby values.
static inline uint64_t scatter(uint64_t x) {
    x = (x ^ x >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    x = (x ^ x >> 27) * UINT64_C(0x94d049bb133111eb);
    return x ^ x >> 31;
}
