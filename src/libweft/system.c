#include "libweft/system.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "libweft/text.h"

static pthread_mutex_t locks[LOCK_COUNT] = {
    [LOCK_CONTROL] = PTHREAD_MUTEX_INITIALIZER,
    [LOCK_SITES] = PTHREAD_MUTEX_INITIALIZER,
    [LOCK_FILE] = PTHREAD_MUTEX_INITIALIZER,
};
static THREAD_LOCAL bool held[LOCK_COUNT];
atomic_bool weft_guards_admit_faults;

struct guard weft_guard_enter(enum lock lock) {
    struct guard guard = {.saved_errno = errno, .lock = held[lock] ? LOCK_NONE : lock};
    sigset_t all;
    sigfillset(&all);
    if (atomic_load_explicit(&weft_guards_admit_faults, memory_order_relaxed))
        sigdelset(&all, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &all, &guard.signals);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &guard.cancel_state);
    if (guard.lock != LOCK_NONE) {
        weft_notice_fork();
        pthread_mutex_lock(&locks[lock]);
        held[lock] = true;
    }
    return guard;
}

void weft_guard_leave(const struct guard *guard) {
    if (held[guard->lock]) {
        held[guard->lock] = false;
        pthread_mutex_unlock(&locks[guard->lock]);
    }
    pthread_setcancelstate(guard->cancel_state, NULL);
    pthread_sigmask(SIG_SETMASK, &guard->signals, NULL);
    errno = guard->saved_errno;
}

bool weft_holds_lock(enum lock lock) {
    return held[lock];
}

enum { FORK_UNNOTICED, FORK_NOTICED, FORK_FOLLOWED };
static atomic_int unwiped_fork_state = FORK_FOLLOWED;
static _Atomic(atomic_int *) fork_state = &unwiped_fork_state;
static void (*follow_fork)(void);

void weft_watch_forks(void (*follow)(void)) {
    follow_fork = follow;
    atomic_int *state = weft_map_wiped(sizeof *state, sizeof *state);
    if (!state)
        return;
    *state = FORK_FOLLOWED;
    fork_state = state;
}

void weft_notice_fork(void) {
    static THREAD_LOCAL bool is_following;
    if (*fork_state == FORK_FOLLOWED || is_following)
        return;
    GUARD(LOCK_NONE);
    if (atomic_compare_exchange_strong(fork_state, &(int){FORK_UNNOTICED}, FORK_NOTICED)) {
        for (enum lock lock = LOCK_CONTROL; lock < LOCK_COUNT; lock++)
            if (!held[lock])
                pthread_mutex_init(&locks[lock], NULL);
        is_following = true;
        follow_fork();
        is_following = false;
        *fork_state = FORK_FOLLOWED;
    }
    while (*fork_state != FORK_FOLLOWED)
        weft_sleep(100 * MICROSECOND);
}

void weft_announce_fork(void) {
    *fork_state = FORK_UNNOTICED;
    weft_notice_fork();
}

static void *map_private(void *address, size_t size, int flags) {
    int saved_errno = errno;
    void *memory = mmap(address, size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | flags, -1, 0);
    errno = saved_errno;
    return memory == MAP_FAILED ? NULL : memory;
}

void *weft_map(size_t size) {
    return map_private(NULL, size, 0);
}

void *weft_map_wiped(size_t size, size_t wiped) {
    enum { WIPE_ON_FORK = 18 }; // MADV_WIPEONFORK, which older headers lack
    size_t page = (size_t)getpagesize();
    char *memory = weft_map(page - wiped + size);
    if (!memory)
        return NULL;
    int saved_errno = errno;
    madvise(memory, page, WIPE_ON_FORK);
    errno = saved_errno;
    return memory + page - wiped;
}

void weft_unmap(void *memory, size_t size) {
    if (memory)
        munmap(memory, size);
}

bool weft_detach(void *memory, size_t size) {
    return memory && map_private(memory, size, MAP_FIXED);
}

// From membarrier(2). musl has no header for them.
enum { MEMBARRIER_PRIVATE_EXPEDITED = 1 << 3, MEMBARRIER_REGISTER_PRIVATE_EXPEDITED = 1 << 4 };

void weft_barrier_prepare(void) {
    syscall(SYS_membarrier, MEMBARRIER_REGISTER_PRIVATE_EXPEDITED, 0, 0);
}

void weft_barrier(void) {
    // Before Linux 4.14, or in a sandbox, wait instead: no processor holds back a store this long.
    if (syscall(SYS_membarrier, MEMBARRIER_PRIVATE_EXPEDITED, 0, 0) != 0)
        weft_sleep(10 * MILLISECOND);
}

void weft_sleep(uint64_t nanoseconds) {
    struct timespec rest = {.tv_sec = (time_t)(nanoseconds / SECOND),
                            .tv_nsec = (long)(nanoseconds % SECOND)};
    while (nanosleep(&rest, &rest) != 0 && errno == EINTR)
        continue;
}

uint64_t weft_random(void) {
    uint64_t value;
    if (getrandom(&value, sizeof value, GRND_NONBLOCK) == sizeof value)
        return value;
    // Early in boot the kernel has nothing to give yet.
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    value = scatter((uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec);
    return scatter(value ^ (uint64_t)getpid() ^ (uintptr_t)&now);
}

int weft_open_descriptor(const char *path, int flags) {
    enum { FILE_MODE = 0666 };
    return weft_avoid_standard_streams(
        open(path, O_CLOEXEC | O_NOCTTY | O_NONBLOCK | flags, FILE_MODE));
}

int weft_avoid_standard_streams(int fd) {
    if (fd < 0 || fd > STDERR_FILENO)
        return fd;
    int moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(fd);
    return moved;
}

void weft_read_text(const char *path, char *text, size_t size) {
    ssize_t length = 0;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd >= 0) {
        length = read(fd, text, size - 1);
        close(fd);
    }
    if (length > 0 && text[length - 1] == '\n')
        length--;
    text[MAX(length, 0)] = '\0';
}

// Takes back the signal that a failed write has raised, which would otherwise end the program.
static void discard_pending(int signal) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, signal);
    sigtimedwait(&set, NULL, &(struct timespec){0});
}

void weft_warn(const char *const *parts) {
    GUARD(LOCK_NONE);
    char text[KIB];
    struct builder line = builder_on(text, sizeof text);
    builder_add(&line, "weft: ");
    for (; *parts; parts++)
        builder_add(&line, *parts);
    text[line.length] = '\n';
    if (write(STDERR_FILENO, text, line.length + 1) < 0 && (errno == EPIPE || errno == EFBIG))
        discard_pending(errno == EPIPE ? SIGPIPE : SIGXFSZ);
}

// glibc's strerror translates, which takes a lock and may allocate.
#if defined __GLIBC__ && __GLIBC__ * 100 + __GLIBC_MINOR__ >= 232
#define ERROR_TEXT strerrordesc_np
#else
#define ERROR_TEXT strerror
#endif

const char *weft_error_text(int error) {
    const char *text = ERROR_TEXT(error);
    return text ? text : "Unknown error";
}
