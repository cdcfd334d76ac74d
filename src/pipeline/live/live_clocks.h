// live_clocks.h: puts followed sources on the clock of the first that has an event.
//
// There is no second look, so no clock is fitted. Each gets one offset, at its first events: by
// what it records, as a file's does; or else such that the newest of them has happened just now.
#pragma once

#include "pipeline/clocks/recorded.h"

// Zeroed but for the first two members of `recorded`, it is ready.
struct live_clocks {
    struct recorded_clocks recorded;
    bool has_reference;
    int64_t zero; // the time of day at the timeline's time 0
};

// Moves the events and the watermark of one source's batch, and the losses that came with it,
// which are all but the first `known_losses`.
void live_clocks_move(struct live_clocks *clocks, struct batch *batch, uint32_t source,
                      size_t known_losses);
// Keeps the first source of each clock, which later ones are related to.
void live_clocks_mark(const struct live_clocks *clocks, struct marks *marks);
void live_clocks_forget(struct live_clocks *clocks, const struct marks *marks);
void live_clocks_deinit(struct live_clocks *clocks);
