#include "base/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"

#define SPOOL_IN_MEMORY (4 * MIB)
#define SPOOL_BUFFER (256 * KIB) // fits in the CPU's cache
#define SCRATCH_IN_MEMORY (8 * MIB)

static bool temporary_file_failed(struct error *err, int failure) {
    return fail(err, "cannot keep working data in %s: %s (TMPDIR chooses the folder)",
                temporary_folder(), strerror(failure));
}

static void note_failure(struct spool *spool) {
    if (!spool->failure)
        spool->failure = errno;
}

static void flush(struct spool *spool) {
    if (spool->flushed == 0)
        spool->fd = open_temporary_file();
    if (spool->fd < 0 || !write_at(spool->fd, spool->tail.at, spool->tail.count, spool->flushed))
        note_failure(spool);
    spool->flushed += spool->tail.count;
    spool->tail.count = 0;
}

uint64_t spool_append(struct spool *spool, const void *bytes, size_t size) {
    uint64_t offset = spool_size(spool);
    buffer_add(&spool->tail, bytes, size);
    if (spool->tail.count >= (spool->flushed ? SPOOL_BUFFER : SPOOL_IN_MEMORY))
        flush(spool);
    return offset;
}

// How many of the bytes at `offset` are in the file, and not in the tail.
static size_t part_in_file(const struct spool *spool, size_t size, uint64_t offset) {
    assert(offset + size <= spool_size(spool));
    return offset < spool->flushed ? MIN(size, spool->flushed - offset) : 0;
}

void spool_read(struct spool *spool, void *into, size_t size, uint64_t offset) {
    size_t filed = part_in_file(spool, size, offset);
    errno = EIO; // stands if the read is short
    if (filed && read_at(spool->fd, into, filed, offset) != (ssize_t)filed) {
        note_failure(spool);
        memset(into, 0, filed);
    }
    if (size > filed)
        memcpy((char *)into + filed, spool->tail.at + (offset + filed - spool->flushed),
               size - filed);
}

bool spool_ok(const struct spool *spool, struct error *err) {
    return !spool->failure || temporary_file_failed(err, spool->failure);
}

const char *spool_map(struct spool *spool, struct error *err) {
    buffer_repeat(&spool->tail, 0, sizeof(uint64_t));
    if (spool->flushed == 0)
        return spool->tail.at;
    flush(spool);
    buffer_deinit(&spool->tail);
    if (!spool->failure)
        spool->mapping = map_file(spool->fd, spool->flushed, PROT_READ, MAP_SHARED);
    if (!spool->mapping)
        note_failure(spool);
    return spool_ok(spool, err) ? spool->mapping : NULL;
}

void spool_deinit(struct spool *spool) {
    if (spool->mapping)
        munmap(spool->mapping, spool->flushed);
    if (spool->flushed && spool->fd >= 0)
        close(spool->fd);
    buffer_deinit(&spool->tail);
    *spool = (struct spool){0};
}

bool scratch_init(struct scratch *scratch, uint64_t size, struct error *err) {
    if (size <= SCRATCH_IN_MEMORY) {
        *scratch = (struct scratch){allocate_zeroed(size), size};
        return true;
    }
    int fd = open_temporary_file();
    if (fd < 0)
        return temporary_file_failed(err, errno);
    // With the space reserved, a full disk is an error here and not a SIGBUS later.
    int failure = posix_fallocate(fd, 0, (off_t)size);
    void *at = failure ? NULL : map_file(fd, size, PROT_READ | PROT_WRITE, MAP_SHARED);
    if (!failure && !at)
        failure = errno;
    close(fd);
    if (failure)
        return temporary_file_failed(err, failure);
    madvise(at, size, MADV_HUGEPAGE);
    *scratch = (struct scratch){at, size};
    return true;
}

void scratch_deinit(struct scratch *scratch) {
    if (scratch->size > SCRATCH_IN_MEMORY)
        munmap(scratch->at, scratch->size);
    else
        free(scratch->at);
    *scratch = (struct scratch){0};
}
