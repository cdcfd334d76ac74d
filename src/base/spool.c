#include "base/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/workers.h"

#define SPOOL_IN_MEMORY (4 * MIB)
#define SPOOL_BUFFER (512 * KIB) // worth waking a worker for, and fits in the CPU's cache
#define SCRATCH_IN_MEMORY (8 * MIB)

static bool temporary_file_failed(struct error *err, int failure) {
    return fail(err, "cannot keep working data in %s: %s (TMPDIR chooses the folder)",
                temporary_folder(), strerror(failure));
}

static void note_failure(struct spool *spool) {
    if (!spool->failure)
        spool->failure = errno;
}

struct spool_write {
    struct task task;
    struct buffer bytes;
    uint64_t offset;
    int fd, failure;
};

static void write_bytes(struct task *task) {
    struct spool_write *w = (struct spool_write *)task;
    if (!write_at(w->fd, w->bytes.at, w->bytes.count, w->offset))
        w->failure = errno;
}

static void finish_writing(struct spool *spool) {
    if (!spool->writing)
        return;
    task_wait(&spool->writing->task);
    spool->failure = spool->failure ?: spool->writing->failure;
}

static int open_file(const struct spool *spool) {
    int fd = spool->folder ? open_unnamed_file(spool->folder) : -1;
    return fd >= 0 ? fd : open_temporary_file();
}

static void flush(struct spool *spool) {
    if (spool->flushed == 0 && (spool->fd = open_file(spool)) < 0)
        note_failure(spool);
    finish_writing(spool);
    struct spool_write *w = spool->writing = spool->writing ?: NEW(struct spool_write);
    struct buffer spare = w->bytes;
    *w = (struct spool_write){{write_bytes}, spool->tail, spool->flushed, spool->fd};
    spool->flushed += spool->tail.count;
    spool->tail = spare;
    spool->tail.count = 0;
    if (!spool->failure)
        task_start(&w->task);
}

void spool_settle(struct spool *spool) {
    finish_writing(spool);
    if (spool->writing)
        buffer_deinit(&spool->writing->bytes);
    free(spool->writing);
    spool->writing = NULL;
}

void *spool_extend(struct spool *spool, size_t size) {
    if (unlikely(spool->tail.count >= (spool->flushed ? SPOOL_BUFFER : SPOOL_IN_MEMORY)))
        flush(spool);
    return buffer_extend(&spool->tail, size);
}

uint64_t spool_append(struct spool *spool, const void *bytes, size_t size) {
    uint64_t offset = spool_size(spool);
    if (size)
        memcpy(spool_extend(spool, size), bytes, size);
    return offset;
}

// How many of the bytes at `offset` are in the file, and not in the tail.
static size_t part_in_file(const struct spool *spool, size_t size, uint64_t offset) {
    assert(offset + size <= spool_size(spool));
    return offset < spool->flushed ? MIN(size, spool->flushed - offset) : 0;
}

// Gives an errno, or 0.
static int copy_out(const struct spool *spool, void *into, size_t size, uint64_t offset) {
    size_t filed = part_in_file(spool, size, offset);
    if (size > filed)
        memcpy((char *)into + filed, spool->tail.at + (offset + filed - spool->flushed),
               size - filed);
    errno = EIO; // stands if the read is short
    if (filed == 0 || read_at(spool->fd, into, filed, offset) == (ssize_t)filed)
        return 0;
    memset(into, 0, filed);
    return errno;
}

void spool_read(struct spool *spool, void *into, size_t size, uint64_t offset) {
    if (spool->writing && offset + size > spool->writing->offset)
        finish_writing(spool);
    int failure = copy_out(spool, into, size, offset);
    spool->failure = spool->failure ?: failure;
}

bool spool_read_settled(const struct spool *spool, void *into, size_t size, uint64_t offset,
                        struct error *err) {
    int failure = spool->failure ?: copy_out(spool, into, size, offset);
    return !failure || temporary_file_failed(err, failure);
}

bool spool_ok(const struct spool *spool, struct error *err) {
    return !spool->failure || temporary_file_failed(err, spool->failure);
}

const char *spool_map(struct spool *spool, struct error *err) {
    buffer_repeat(&spool->tail, 0, sizeof(uint64_t));
    if (spool->flushed == 0)
        return spool->tail.at;
    flush(spool);
    spool_settle(spool);
    buffer_deinit(&spool->tail);
    if (!spool->failure)
        spool->mapping = map_file(spool->fd, spool->flushed, PROT_READ, MAP_SHARED);
    if (!spool->mapping)
        note_failure(spool);
    return spool_ok(spool, err) ? spool->mapping : NULL;
}

bool spool_map_file(struct spool *spool, int fd) {
    struct stat status;
    if (fstat(fd, &status) != 0)
        return false;
    *spool = (struct spool){.flushed = status.st_size,
                            .fd = -1,
                            .mapping = map_file(fd, status.st_size, PROT_READ, MAP_SHARED)};
    return spool->mapping;
}

void spool_deinit(struct spool *spool) {
    spool_settle(spool);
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

bool scratch_map_file(struct scratch *scratch, int fd) {
    struct stat status;
    if (fstat(fd, &status) != 0)
        return false;
    uint64_t size = status.st_size;
    if (size <= SCRATCH_IN_MEMORY) {
        *scratch = (struct scratch){size ? allocate_zeroed(size) : NULL, size};
        return read_at(fd, scratch->at, size, 0) == status.st_size;
    }
    void *at = map_file(fd, size, PROT_READ | PROT_WRITE, MAP_PRIVATE);
    *scratch = (struct scratch){at, at ? size : 0};
    return at;
}

void scratch_deinit(struct scratch *scratch) {
    if (scratch->size > SCRATCH_IN_MEMORY)
        munmap(scratch->at, scratch->size);
    else
        free(scratch->at);
    *scratch = (struct scratch){0};
}
