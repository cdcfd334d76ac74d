#include "libweft/tracepoints.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "libweft/text.h"

// A daemon may close the descriptor, and get its number for another file, or for this one with
// other write indexes. So it is marked, by a signal for I/O that is never sent and that no program
// would choose.
enum { MARK = SIGCONT };

// Changed under LOCK_FILE.
static struct {
    bool is_open, has_warned;
    char path[PATH_MAX], provider[LONGEST_PROVIDER + 1];
    _Atomic int fd;
    _Atomic uint32_t indexes[TRACEPOINTS];
    uint32_t listeners; // watched for all, which keeps the tracepoints in being
} kernel = {.fd = -1};

struct range {
    unsigned first, end;
};

static struct range tracepoints_for(bool logs) {
    return logs ? (struct range){FIRST_LOG_TRACEPOINT, TRACEPOINTS}
                : (struct range){SPAN_TRACEPOINT, SPAN_TRACEPOINT + 1};
}

static int warn_once(int error) {
    if (error && !kernel.has_warned)
        WARN("cannot write to ", kernel.path, ": ", weft_error_text(error),
             user_events_advice(error));
    kernel.has_warned |= error != 0;
    return error;
}

static bool is_ours(int fd) {
    return fcntl(fd, F_GETSIG) == MARK;
}

static void unregister(int fd, uint32_t *word, struct range range) {
    for (unsigned i = range.first; i < range.end; i++)
        user_events_unregister(fd, word, FIRST_LISTENER_BIT + i);
}

// Watched words outlive a descriptor, but write indexes do not, and come only with a new word.
static int register_all(int fd) {
    for (unsigned i = 0; i < TRACEPOINTS; i++) {
        uint32_t index = 0;
        user_events_unregister(fd, &kernel.listeners, FIRST_LISTENER_BIT + i);
        int error = user_events_register(fd, kernel.provider, i, &kernel.listeners,
                                         FIRST_LISTENER_BIT + i, &index);
        if (error) {
            unregister(fd, &kernel.listeners, (struct range){0, TRACEPOINTS});
            return error;
        }
        kernel.indexes[i] = index;
    }
    return 0;
}

static int connect_to_kernel(void) {
    kernel.fd = -1;
    int fd = weft_open_descriptor(kernel.path, O_WRONLY);
    if (fd < 0)
        return errno;
    int error = register_all(fd);
    if (!error && fcntl(fd, F_SETSIG, MARK) != 0)
        error = errno;
    if (error)
        close(fd);
    else
        kernel.fd = fd;
    return error;
}

static COLD int reconnect(void) {
    GUARD(LOCK_FILE);
    if (kernel.is_open && !is_ours(kernel.fd))
        warn_once(connect_to_kernel());
    return kernel.fd;
}

// Gives -1 if there is none.
static int descriptor(void) {
    int fd = kernel.fd;
    return is_ours(fd) ? fd : reconnect();
}

int weft_tracepoints_open(const char *provider) {
    if (!is_valid_provider(provider))
        return EINVAL;
    char path[PATH_MAX];
    find_user_events(path); // may allocate, so not under a lock that a signal handler takes
    GUARD(LOCK_FILE);
    text_copy(kernel.path, sizeof kernel.path, path);
    text_copy(kernel.provider, sizeof kernel.provider, provider);
    int error = warn_once(connect_to_kernel());
    kernel.is_open = !error;
    return error;
}

void weft_tracepoints_close(bool in_use) {
    GUARD(LOCK_FILE);
    int fd = descriptor();
    kernel.is_open = false;
    kernel.fd = -1;
    if (fd < 0)
        return;
    unregister(fd, &kernel.listeners, (struct range){0, TRACEPOINTS});
    if (!in_use)
        close(fd);
}

void weft_tracepoints_watch(uint32_t *word, bool for_logs) {
    GUARD(LOCK_FILE);
    int fd = descriptor();
    struct range range = tracepoints_for(for_logs);
    for (unsigned i = range.first; i < range.end && fd >= 0; i++) {
        uint32_t index;
        int error =
            user_events_register(fd, kernel.provider, i, word, FIRST_LISTENER_BIT + i, &index);
        if (error != EADDRINUSE) // watched already
            warn_once(error);
    }
}

void weft_tracepoints_forget(uint32_t *word, bool for_logs) {
    GUARD(LOCK_FILE);
    unregister(descriptor(), word, tracepoints_for(for_logs));
}

bool weft_tracepoints_are_heard(bool for_logs) {
    struct range range = tracepoints_for(for_logs);
    return __atomic_load_n(&kernel.listeners, __ATOMIC_RELAXED) &
           (listener_mask(range.end) - listener_mask(range.first));
}

bool weft_tracepoints_write(unsigned tracepoint, const void *event, size_t size) {
    int fd = descriptor();
    if (fd < 0)
        return false;
    uint32_t index = kernel.indexes[tracepoint];
    const struct iovec parts[] = {{&index, sizeof index}, {(void *)event, size}};
    // Not by libc's writev, at which the thread could be cancelled in the middle of an event.
    return syscall(SYS_writev, fd, parts, sizeof parts / sizeof *parts) >= 0 || errno == EBADF;
}
