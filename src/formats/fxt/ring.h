// ring.h: decides what a wrapped ring still holds.
//
// An async span's begin, restatements and end may be in the chunks of different threads, and any of
// them may have been overwritten. So they are prescanned before the chunks are decoded.
#pragma once

#include "base/map.h"
#include "base/vec.h"

// For version 1: whether a chunk was due to be overwritten, and outlasted its writer's next only
// because the thread that took it was held up. Ask of each chunk, newest first, with a map that
// starts out empty.
bool ring_is_leftover(struct map *oldest_segments, struct text chunk, uint64_t horizon);

enum async_verdict {
    ASYNC_FROM_BEGIN,       // the usual one: restatements add nothing
    ASYNC_FROM_RESTATEMENT, // the begin is gone
    ASYNC_END_LOST,         // it ended in the part that is gone
    ASYNC_BEGIN_LOST,       // of an end, which would otherwise close the span around its own
};

struct async_mention {
    uint64_t key, time; // of the end, or else of the begin
    uint64_t written;   // the span was open then
    enum { MENTION_BEGIN, MENTION_RESTATEMENT, MENTION_END } kind;
    uint16_t name; // the ref, which is the same in all of a span's records
};

struct async_prescan {
    VEC(struct async_mention) mentions;
};

void async_prescan_add(struct async_prescan *prescan, struct text chunk);
// Fills a map from a key and a time, of a begin or an end, to its verdict. Gives the number of
// spans that stay open.
uint64_t async_prescan_judge(struct async_prescan *prescan, uint64_t horizon, struct map *verdicts);
void async_prescan_deinit(struct async_prescan *prescan);
