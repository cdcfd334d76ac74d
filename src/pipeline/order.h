// order.h: the stage that puts events in the order in which they take effect.
//
// It holds back only what its input's promises (batch.h) do not let it pass on. With watermarks,
// that is a few batches, which it merges. With no promise it is everything: on a tape for as long
// as each track is in order, which is the cheaper, and otherwise in the sorter.
//
// Complete events always end up in the sorter, so the stage also settles their ties (ties.h) and
// marks those that overlap (overlaps.h).
#pragma once

#include "model/stream.h"

enum order {
    ORDER_BY_TRACK,      // the events that share tracks (event.h) may all come last
    ORDER_CPUS_TOGETHER, // the same, and switches, wakeups and waits are among those
    ORDER_OVERALL,
};

// Owns `from`.
struct reader *order_open(struct reader *from, const struct catalog *catalog, enum order order);
