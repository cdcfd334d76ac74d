// live_heaps.h: sums the changes to heaps that come before a range of time, so that the range can
// start with what was live.
#pragma once

#include "base/map.h"
#include "model/sweep.h"

// A zeroed one is empty.
struct live_heaps {
    VEC(struct live_heap {
        VEC(struct live_stack {
            uint32_t stack, class;
            struct heap_change live;
        })
        stacks;
        struct map numbers; // by stack; one more than the index
    })
    heaps; // by track
};

void live_heaps_add(struct live_heaps *all, const struct event *event);
// Adds what is live on a track to `out`, as one dump at `ts`, and forgets it.
void live_heaps_release(struct live_heaps *all, uint32_t track, int64_t ts, struct batch *out);
void live_heaps_release_all(struct live_heaps *all, int64_t ts, struct batch *out);
// Lets go of the stacks that have nothing live.
void live_heaps_mark(struct live_heaps *all, struct marks *marks);
void live_heaps_deinit(struct live_heaps *all);
