// Preloaded into weft, this stops it before it reads a ring's horizon for the nth time, which it
// does once for each chunk of a live file. STOP_AT gives n.
#undef _FORTIFY_SOURCE // which defines pread in the header
#include <signal.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <unistd.h>

enum { HORIZON_AT = 9 * 8 };

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc has reserved names
ssize_t pread(int fd, void *into, size_t size, off_t offset) {
    static long count;
    const char *stop_at = getenv("STOP_AT");
    if (offset == HORIZON_AT && stop_at && ++count == strtol(stop_at, NULL, 10))
        raise(SIGSTOP);
    return preadv(fd, &(struct iovec){into, size}, 1, offset);
}
