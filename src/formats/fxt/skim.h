// skim.h: finds the few records that matter in a chunk whose events a time filter excludes.
//
// Such a chunk cannot be left out unread. It may name a thread, or begin or end a span that reaches
// into the range, and only its records say so. The rest, which is nearly all of it, is scoped spans
// that it holds whole, instants, logs and counters.
#pragma once

#include "base/vec.h"
#include "model/event.h"

struct kept_record {
    struct text record;
    uint64_t passed; // begins that took an id, and have been left out since the record before
};

// A zeroed one is ready, and may be used again.
struct skim {
    VEC(struct kept_record) kept, open;
};

// False unless the chunk is sound, has no flows, and has all its events on one side of `wanted`.
bool skim_chunk(struct skim *skim, struct text chunk, struct time_range wanted);
void skim_deinit(struct skim *skim);
