// spool.h: storage for what grows with the trace, so that a trace may be larger than memory.
//
// A spool is bytes that are appended and read back. A small one stays in memory; a large one goes
// to a temporary file through a buffer, which costs a quarter of what faulting in fresh memory
// does. A zeroed spool is empty. A failure sticks, later reads give zeros, and spool_ok reports it.
#pragma once

#include "base/buffer.h"
#include "base/error.h"

struct spool {
    struct buffer tail; // the bytes from `flushed` on
    uint64_t flushed;
    int fd;             // valid once `flushed` is not 0
    int failure;        // an errno
    const char *folder; // if set, it is tried for the file before the usual one
    void *mapping;
    struct spool_write *writing; // of the last bytes before `flushed`, by a worker
};

static inline uint64_t spool_size(const struct spool *spool) {
    return spool->flushed + spool->tail.count;
}

// Adds `size` bytes, which the caller fills in before any other call.
void *spool_extend(struct spool *spool, size_t size);
// Takes back the last bytes that spool_extend gave.
static inline void spool_shorten(struct spool *spool, size_t size) {
    spool->tail.count -= size;
}
// Returns the offset of the bytes.
uint64_t spool_append(struct spool *spool, const void *bytes, size_t size);
// Waits until all is written, so that a task may read the spool without waiting for another.
void spool_settle(struct spool *spool);
void spool_read(struct spool *spool, void *into, size_t size, uint64_t offset);
// For several threads at once, after spool_settle.
bool spool_read_settled(const struct spool *spool, void *into, size_t size, uint64_t offset,
                        struct error *err);
bool spool_ok(const struct spool *spool, struct error *err);
// Ends the writing, and gives all the bytes and a word more, until spool_deinit.
const char *spool_map(struct spool *spool, struct error *err);
// Makes an empty spool the `mapping` of a file that has what spool_map gave.
bool spool_map_file(struct spool *spool, int fd);
void spool_deinit(struct spool *spool);

// Zeroed memory for random access, backed by a temporary file if it is large.
struct scratch {
    void *at;
    size_t size;
};

bool scratch_init(struct scratch *scratch, uint64_t size, struct error *err);
// Makes it a private copy of a file, which may be empty.
bool scratch_map_file(struct scratch *scratch, int fd);
void scratch_deinit(struct scratch *scratch);
