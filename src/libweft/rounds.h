// rounds.h: when a ring restates its open async spans, and which writer restates which.
//
// A round goes once through the table of open spans, and the next starts before this one's records
// are overwritten. Each writer that takes a chunk meanwhile does a share, a few spans at a time. So
// no event waits for a whole round, and a writer that is held up delays only the spans in its hand.
#pragma once

#include "libweft/async.h"
#include "libweft/ring.h"

// Zeroed, it is ready.
struct rounds {
    _Atomic uint64_t position; // in the table; 0 between rounds
    _Atomic uint64_t started;  // the ring's turnover then
    atomic_size_t words;       // that the last round has taken so far
    atomic_bool is_owed;       // the begins were in a volume that is lost
};

enum { ROUND_BATCH = 16 };

struct round_batch {
    size_t count;
    struct async_slot slots[ROUND_BATCH];
};

// Starts a round if one is due. Gives how many words a writer should restate now, for a chunk of
// `chunk_words` that it has taken. A growing file has a zeroed ring.
size_t weft_rounds_share(struct rounds *rounds, const struct ring *ring, size_t chunk_words);

// Holds the round's next spans. False if it has no more, or no room for more.
bool weft_rounds_next(struct rounds *rounds, const struct ring *ring, struct async_table *table,
                      struct round_batch *batch);
