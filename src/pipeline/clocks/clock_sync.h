// clock_sync.h: puts the times of several sources on one clock.
//
// What relates two clocks may be anywhere in their files. So the stage keeps all events on a tape,
// relates the clocks by what the files record, fits them to the events if those tie them together,
// and only then passes the events on.
#pragma once

#include "model/stream.h"
#include "pipeline/clocks/curve.h"

// Events that the user names, whose times tie two clocks together. The texts are borrowed.
struct named_events {
    const char *sent, *received; // the same for a pulse, which all see at once
    const char *key;             // the argument that pairs them; NULL to go by their order
};

struct offset_by_hand {
    const char *trace;
    int64_t offset;
};

struct source_clock {
    int64_t recorded_offset;
    clock_curve fitted;             // of the times with that offset
    struct clock_relation relation; // for the user; its offset is not set yet
    bool knows_wall_time;
    uint32_t first_sharer; // the first source with this very clock; 0 if it has no timed events
};

// A zeroed one has no requests.
struct clock_sync {
    VEC(struct named_events) named;
    VEC(struct offset_by_hand) offsets;
    const char *reference; // a trace, or NULL
    struct wrap_period wrap;

    // What the stage finds, for as long as it is open.
    VEC(struct source_clock) clocks; // by source
    struct diagnostics notes;        // on the fitting
};

static inline bool clock_sync_has_requests(const struct clock_sync *clock_sync) {
    return clock_sync->named.count || clock_sync->offsets.count || clock_sync->reference;
}

static inline bool clock_sync_reads_args(const struct clock_sync *clock_sync) {
    vec_each (named, &clock_sync->named)
        if (named->key)
            return true;
    return false;
}

// Takes events before they are nested. Owns `from`.
struct reader *clock_sync_open(struct reader *from, struct catalog *catalog,
                               struct clock_sync *clock_sync);
void clock_sync_deinit(struct clock_sync *clock_sync);

static inline int64_t related_time(const struct source_clock *clock, int64_t ts) {
    return curve_time(&clock->fitted, add_clamped(ts, clock->recorded_offset));
}
