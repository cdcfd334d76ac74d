// ring.h: which part of a ring is overwritten next.
//
// A ring is a row of units, and a chunk is a run of them that a writer holds or has retired. A
// cursor goes round, passes over the chunks that are held or were filled lately, and makes the new
// chunk from the old ones that it comes to. No lock is needed, as a chunk's whole state is one
// word. Age is measured in turnover, the number of units that have ever been taken.
#pragma once

#include "libweft/chunk.h"

struct ring {
    uint64_t *memory;
    _Atomic uint64_t *horizon; // in the file's header
    _Atomic uint64_t *states;  // for each unit; 0 unless a chunk starts there
    size_t unit_words;
    size_t capacity, largest; // in units, as are the rest; the second is for a chunk
    _Alignas(CACHE_LINE) atomic_size_t count; // that have been used
    atomic_size_t limit;                      // the capacity, or the count while the disk is full
    atomic_size_t held, cursor;
    _Atomic uint64_t turnover;
};

// A chunk that a writer holds. Zeroed, it is none.
struct ring_place {
    size_t first, units;
    uint64_t closed, turnover; // when it got its last record
};

// For a ring of `size` bytes in all. The first two members are the caller's to set.
bool weft_ring_init(struct ring *ring, uint64_t size, size_t header_size);
void weft_ring_deinit(struct ring *ring);

// The most that a writer should hold in a chunk. It falls as writers hold more of the ring, so that
// threads which have been busy and gone idle leave room for the others.
size_t weft_ring_fair_units(const struct ring *ring);

// How much is written before a retired chunk is overwritten.
size_t weft_ring_lap(const struct ring *ring);

// Takes units that were never used, unless another writer has taken the first of them.
bool weft_ring_extend(struct ring *ring, struct ring_place place);

// Takes the place of old chunks: `wanted` units, or if others hold what follows, at least `least`.
bool weft_ring_take(struct ring *ring, size_t least, size_t wanted, struct ring_place *place);

// Notes that no record in the chunk is later than `now`.
void weft_ring_close(const struct ring *ring, struct ring_place *place, uint64_t now);

// Gives up what a closed chunk has, so that its writer can fill it again.
void weft_ring_overwrite(struct ring *ring, struct ring_place place);

// Lets a closed chunk be overwritten, and takes it back unless it has been.
void weft_ring_retire(struct ring *ring, struct ring_place place);
bool weft_ring_take_back(struct ring *ring, struct ring_place place);

// Empties the chunks that are behind the horizon, for readers that know nothing of it.
void weft_ring_finish(struct ring *ring);

static inline uint64_t *ring_unit(const struct ring *ring, size_t index) {
    return ring->memory + index * ring->unit_words;
}
