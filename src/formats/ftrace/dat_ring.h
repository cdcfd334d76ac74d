// dat_ring.h: the records of one CPU's ring buffer, from the pages that trace-cmd has copied.
//
// A page has a time, the size of its data, and entries that each have the time since the last. The
// kernel's include/linux/ring_buffer.h describes them.
#pragma once

#include "formats/ftrace/dat_file.h"

struct dat_ring {
    // The record in hand, which has at least the common fields.
    struct text record;
    int64_t ts;
    bool follows_gap; // its reader clears this

    struct dat_buffer buffer;
    uint64_t offset; // in the file: of the page, or of the compressed block that has it
    uint64_t counted_losses;

    // The rest is private.
    struct buffer block;
    struct cursor pages, entries; // what is left of the block, and of the page
    uint64_t next_block, stamp, missed;
    uint32_t blocks_left;
    bool has_begun;
};

// The ring is zeroed but for its buffer.
void dat_ring_open(struct dat_ring *ring, struct dat_file *file);
// False at the end.
bool dat_ring_next(struct dat_ring *ring, struct dat_file *file);
void dat_ring_deinit(struct dat_ring *ring);
