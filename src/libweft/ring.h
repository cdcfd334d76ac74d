// ring.h: which chunk of a ring is overwritten next.
//
// A chunk is either taken by a writer or retired, and the one that was retired longest ago is
// taken next. No lock is needed, as each chunk's whole state is one word: the time of its
// retirement. A ring has a few hundred chunks, so finding the oldest is a short scan.
#pragma once

#include <stdatomic.h>

#include "libweft/system.h"

// Zeroed, it has no chunks.
struct ring {
    size_t count;
    _Atomic uint64_t *retired_at; // 0 for a chunk that was never used
    atomic_size_t lap;            // how many chunks are not taken
};

bool weft_ring_init(struct ring *ring, size_t count);
void weft_ring_deinit(struct ring *ring);

// Takes the oldest chunk, and gives a time that none of its events is later than.
bool weft_ring_take(struct ring *ring, size_t *index, uint64_t *retired_at);

void weft_ring_retire(struct ring *ring, size_t index, uint64_t now);

// Takes a chunk back, unless it has been taken since it was retired at that time.
bool weft_ring_take_back(struct ring *ring, size_t index, uint64_t retired_at);
