// watched_file.h: a file that another process writes through a mapping, read while it does.
//
// Looking at a word costs one load, and the writer nothing. The file may be truncated at any
// moment: what is gone then reads as zeros. Use each from the thread that opened it.
#pragma once

#include <signal.h>

#include "base/vec.h"

struct watched_file {
    uint64_t size;                // as of the last refresh
    int64_t changed;              // likewise: the time of day of the last write(2)
    volatile sig_atomic_t faults; // since then: pages that zeros have taken the place of

    // The rest is private.
    int fd;
    char *at;
    size_t mapped, passed;
};

// It borrows the descriptor.
void watched_file_init(struct watched_file *file, int fd);
// Learns the size. False if the file cannot be mapped, with errno set.
bool watched_file_refresh(struct watched_file *file);
// A little-endian word. What was stored before it is seen after it.
uint64_t watched_file_word(struct watched_file *file, uint64_t offset);
// Words that are read after this are no older than the copy.
void watched_file_copy(struct watched_file *file, void *into, uint64_t offset, size_t size);
// Notes that so many bytes have been dealt with. Their pages are let go from time to time.
void watched_file_pass(struct watched_file *file, size_t size);
void watched_file_deinit(struct watched_file *file);

// Words of which one must change before there can be anything new. A zeroed set is empty.
struct tripwires {
    VEC(struct tripwire { uint64_t offset, word; }) list;
    size_t next;
};

static inline void tripwires_add(struct tripwires *wires, uint64_t offset, uint64_t word) {
    *vec_add(&wires->list) = (struct tripwire){offset, word};
}

// Looks at up to `most` of them, and goes on from there the next time.
bool tripwires_check(struct tripwires *wires, struct watched_file *file, size_t most);
