#include "libweft-heap/leftovers.h"

#include <sys/single_threaded.h>
#include <unistd.h>

#include "libweft-heap/part.h"

void __libc_freeres(void);
__attribute__((weak)) void linked_cxx_freeres(void) __asm__(CXX_FREERES);
static void (*_Atomic cxx_freeres)(void) = linked_cxx_freeres;

enum { MOST_WAITS = 20 };
static const uint64_t WAIT = 250 * MICROSECOND;

// Not a child of vfork, which has its parent's libc, nor one whose parent had threads, which may
// have held that libc's locks.
static pid_t owner;

void leftovers_note_process(void) {
    owner = __libc_single_threaded ? getpid() : 0;
}

void leftovers_note_cxx_library(void *freeres) {
    if (!cxx_freeres)
        cxx_freeres = (void (*)(void))freeres;
}

// The kernel still counts a thread for a moment after it has been joined.
bool leftovers_can_go(void) {
    if (getpid() != owner)
        return false;
    GUARD(LOCK_NONE);
    for (int waits = 0; !__libc_single_threaded && process_status(STATUS_THREADS) != 1; waits++) {
        if (waits == MOST_WAITS)
            return false;
        weft_sleep(WAIT);
    }
    return true;
}

void leftovers_free(void) {
    if (cxx_freeres)
        cxx_freeres();
    __libc_freeres();
}
