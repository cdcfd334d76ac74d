// lock.h: a lock for a few dozen instructions. A zeroed one is free.
//
// A mutex would put its waiters to sleep in the kernel, which takes far longer than they must wait.
#pragma once

#include <stdatomic.h>
#include <sys/single_threaded.h>

#include "libweft/system.h"

struct spin_lock {
    atomic_bool is_held;
};

COLD void lock_wait(struct spin_lock *lock);

static inline struct spin_lock *lock_take(struct spin_lock *lock) {
    if (!__libc_single_threaded &&
        atomic_exchange_explicit(&lock->is_held, true, memory_order_acquire))
        lock_wait(lock);
    return lock;
}

static inline void lock_release(struct spin_lock *const *lock) {
    atomic_store_explicit(&(*lock)->is_held, false, memory_order_release);
}

// Lasts until the scope ends.
#define HOLD(lock)                                                                                 \
    __attribute__((cleanup(lock_release), unused)) struct spin_lock *const held = lock_take(lock)
