// tape.h: decoded events, kept in the order in which they came, for a step that needs a second
// look.
//
// They are packed into a spool, by a worker, at 8 to 20 bytes each and half of their details. A
// tape has seen them all before it plays the first, so it can make promises that their reader could
// not. A zeroed tape is empty.
#pragma once

#include "model/stream.h"

struct tape {
    unsigned broken; // the promises (batch.h) that its events do not keep

    // The rest is private.
    struct batch
        block; // the events that are not being packed yet, and their details in their order
    struct tape_spool *packed; // NULL until there is a first block
    VEC(uint64_t) last_times;  // by track, and counted from the earliest that there can be
};

void tape_add(struct tape *tape, const struct batch *batch);
// Gives the events from the first, which workers unpack ahead. The tape outlives the reader, and
// takes no more events.
struct reader *tape_play(struct tape *tape);
void tape_deinit(struct tape *tape);
