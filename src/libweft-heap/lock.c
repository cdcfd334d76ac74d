#include "libweft-heap/lock.h"

enum { MOST_PAUSES = 1024 };

static void pause_processor(void) {
#ifdef __x86_64__
    __builtin_ia32_pause();
#else
    __asm__ volatile("isb");
#endif
}

// Waiting longer each time lets the holder go on with what it has in its cache. In the end a waiter
// sleeps, as the holder may need its processor.
void lock_wait(struct spin_lock *lock) {
    unsigned pauses = 1;
    while (atomic_load_explicit(&lock->is_held, memory_order_relaxed) ||
           atomic_exchange_explicit(&lock->is_held, true, memory_order_acquire)) {
        if (pauses > MOST_PAUSES) {
            GUARD(LOCK_NONE);
            weft_sleep(50 * MICROSECOND);
            continue;
        }
        for (unsigned i = 0; i < pauses; i++)
            pause_processor();
        pauses *= 2;
    }
}
