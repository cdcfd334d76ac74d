#include "libweft/call_stack.h"

#include <errno.h>
#include <pthread.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { SMALLEST_PAGE = 4 * KIB, LARGEST_STACK = 256 * MIB };

static _Atomic uintptr_t main_thread;

bool weft_has_first_tid(void) {
    return syscall(SYS_gettid) == getpid();
}

void weft_note_main_thread(void) {
    if (weft_has_first_tid())
        main_thread = (uintptr_t)pthread_self();
}

// In a forked child, the first tid is that of any thread that forked.
static bool is_main_thread(void) {
    return main_thread ? main_thread == (uintptr_t)pthread_self() : weft_has_first_tid();
}

// The kernel puts the random bytes above the first frame, and maps nothing within the limit.
static struct address_range main_stack(void) {
    struct rlimit limit = {RLIM_INFINITY};
    getrlimit(RLIMIT_STACK, &limit);
    uintptr_t size = (uintptr_t)MIN(limit.rlim_cur, (rlim_t)LARGEST_STACK);
    return (struct address_range){getauxval(AT_RANDOM) - size, size};
}

// Moves no waiter, so all that it does is read the word. Sandboxes allow it, since locks need it.
static bool is_readable(uintptr_t address) {
    enum { FUTEX_CMP_REQUEUE_PRIVATE = 4 | 128 }; // from futex(2); musl has no header for it
    int saved_errno = errno;
    bool faults = syscall(SYS_futex, address, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0L, address, 0) < 0 &&
                  errno == EFAULT;
    errno = saved_errno;
    return !faults;
}

// The descriptor has the start and the size of the block that holds it, side by side. Only that
// tells where a stack ends that has no guard page, as when the program has supplied it.
__attribute__((no_sanitize("address", "thread"))) static uintptr_t
stated_bottom(uintptr_t descriptor) {
    enum { DESCRIPTOR_SIZE = 2 * KIB, MOST_ABOVE = 64 * KIB };
    for (const uintptr_t *word = (uintptr_t *)descriptor;
         (uintptr_t)word < descriptor + DESCRIPTOR_SIZE; word++) {
        if ((uintptr_t)(word + 1) % SMALLEST_PAGE == 0 && !is_readable((uintptr_t)(word + 1)))
            break;
        uintptr_t below = descriptor - word[0], above = word[1] - below;
        if (below >= SMALLEST_PAGE && below < LARGEST_STACK && above > 0 && above < MOST_ABOVE)
            return word[0];
    }
    return 0;
}

// pthread_getattr_np allocates, so a signal handler cannot ask it. But glibc and musl both keep a
// thread's descriptor at the top of its stack, and as a rule a guard page at the bottom.
COLD bool weft_own_stack_explore(struct own_stack *stack, uintptr_t depth) {
    struct address_range *range = &stack->range;
    if (range->size == 0 && is_main_thread()) {
        *stack = (struct own_stack){main_stack(), true};
        return range_has(*range, depth);
    }
    uintptr_t top = (uintptr_t)pthread_self(), bottom = range->size ? 0 : stated_bottom(top);
    if (bottom) {
        *stack = (struct own_stack){{bottom, top - bottom}, true};
        return range_has(*range, depth);
    }
    uintptr_t low = range->size ? range->low : (top - 1) / SMALLEST_PAGE * SMALLEST_PAGE;
    while (low > depth && top - depth < LARGEST_STACK && !stack->is_whole) {
        stack->is_whole = !is_readable(low - SMALLEST_PAGE);
        low -= stack->is_whole ? 0 : SMALLEST_PAGE;
    }
    *range = (struct address_range){low, top - low};
    return range_has(*range, depth);
}

bool weft_stack_ends_below(uintptr_t depth, uintptr_t above) {
    enum { MOST_PAGES = 16 }; // since each takes a system call
    uintptr_t page = depth / SMALLEST_PAGE + 1, end = MIN(above / SMALLEST_PAGE, page + MOST_PAGES);
    while (page < end && is_readable(page * SMALLEST_PAGE))
        page++;
    return page < end;
}

bool weft_is_on_signal_stack(void) {
    stack_t signal_stack;
    return sigaltstack(NULL, &signal_stack) != 0 || signal_stack.ss_flags & SS_ONSTACK;
}

// AddressSanitizer may keep the variables of any function off the stack.
__attribute__((weak)) void *__asan_get_current_fake_stack(void);
__attribute__((weak)) void *__asan_addr_is_in_fake_stack(void *stack, void *address, void **start,
                                                         void **end);

bool weft_is_coroutine(struct caller caller, uintptr_t variable) {
    if (!caller.place || is_in_call_frame(caller, variable))
        return false;
    return !__asan_get_current_fake_stack ||
           !__asan_addr_is_in_fake_stack(__asan_get_current_fake_stack(), (void *)variable, NULL,
                                         NULL);
}
