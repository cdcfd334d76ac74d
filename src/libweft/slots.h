// slots.h: a table that any thread or signal handler may add to, search and take from.
//
// It takes no lock. It is a series of ever larger hash tables, mapped as they are needed, in each
// of which a hash has one bucket. A slot does not change hands while anyone holds it, and is free
// again once it has been closed and the last holder has let go.
#pragma once

#include <stdatomic.h>

#include "libweft/system.h"

enum { SLOT_TIERS = 7 };

// Zeroed, it is empty.
struct slots {
    _Atomic(char *) tiers[SLOT_TIERS];
};

// What each slot of a table has room for. Extras lie apart, so that they cost only if used.
struct slot_sizes {
    size_t item, extra;
};

// A held slot. Give each to weft_slot_open or weft_slot_release.
struct slot {
    _Atomic uint64_t *state;
    void *item, *extra;
};

// Start with a zeroed one.
struct slot_position {
    size_t tier, index;
};

// Holds a free slot, to be filled in and then opened. Fails if there is no room.
bool weft_slots_claim(struct slots *slots, struct slot_sizes sizes, uint64_t hash,
                      struct slot *slot);

// Hold the next open slot that may have this hash, and the next of any.
bool weft_slots_find(struct slots *slots, struct slot_sizes sizes, uint64_t hash,
                     struct slot_position *position, struct slot *slot);
bool weft_slots_next(struct slots *slots, struct slot_sizes sizes, struct slot_position *position,
                     struct slot *slot);

void weft_slots_deinit(struct slots *slots, struct slot_sizes sizes);

void weft_slot_open(struct slot slot);
void weft_slot_release(struct slot slot);

// Fails if the slot is not open. A closed one is not found again.
bool weft_slot_hold(struct slot slot);
bool weft_slot_close(struct slot slot);
