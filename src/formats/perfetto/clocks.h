// clocks.h: turns the readings of a trace's clocks into the trace's own time.
//
// Each snapshot links all the clocks in it. A reading is carried along the shortest chain of links,
// by the latest snapshot of each that is not after it. A zeroed set has no snapshot.
//
// Each machine has clocks of its own, and the trace's time is one of the host's. A `sequence` is a
// pair of a machine's id and the id of one of its sequences.
#pragma once

#include "base/map.h"
#include "base/vec.h"

struct clock {
    bool is_private, is_defined, is_incremental;
    uint64_t unit_ns;
    int64_t first_ns;    // in the first snapshot that has it
    uint64_t now_ns;     // of an incremental one
    VEC(uint32_t) links; // that lead from it
    // What to add to the times in a range to get the trace's, as of one version of the set.
    struct conversion {
        int64_t first, last, offset;
        uint64_t version;
    } conversion;
};

struct clocks {
    VEC(struct clock) all; // from 1
    VEC(struct clock_link) links;
    struct map by_id, link_numbers, synced_machines;
    uint64_t snapshots;
    uint32_t primary; // its id, or 0 for the default
    bool is_settled;  // times have been given in it, so it stays
};

enum snapshot_use {
    SNAPSHOT_IN_ORDER,
    SNAPSHOT_FORESEEN, // its turn is still to come, so it must not change a private clock
};

static inline uint32_t machine_of_sequence(uint64_t sequence) {
    return sequence >> 32;
}

// False if the host names another primary clock than the one that is in use.
bool clocks_add_snapshot(struct clocks *clocks, uint64_t sequence, struct text snapshot,
                         enum snapshot_use use, bool *is_malformed);
// Links a machine's clocks to the host's, by a RemoteClockSync.
void clocks_add_remote_sync(struct clocks *clocks, uint32_t machine, struct text sync,
                            bool *is_malformed);
// For a machine that has none: takes it to have the host's time of day, or if either does not give
// that, its clock `id` to be the trace's. False if its clocks were linked already.
bool clocks_assume_sync(struct clocks *clocks, uint32_t machine, uint32_t id);
// The index of a clock, which need not be defined yet.
uint32_t clocks_find(struct clocks *clocks, uint64_t sequence, uint32_t id);
uint32_t clocks_primary_id(const struct clocks *clocks);
// NULL if the primary clock is not one of Linux's.
const char *clocks_primary_name(const struct clocks *clocks);
// One moment in the trace's time and since 1970; false if no snapshots tell.
bool clocks_wall_time(struct clocks *clocks, int64_t *moment, int64_t *wall_time);
// Keeps the latest snapshots, and the private clocks only of the sequences that are keys of the
// map. The clocks get new indexes.
void clocks_forget(struct clocks *clocks, const struct map *sequences);
void clocks_deinit(struct clocks *clocks);

// A packet's timestamp as nanoseconds of its clock, which it moves if that is incremental.
static inline int64_t clock_read(struct clock *clock, uint64_t timestamp) {
    uint64_t ns = timestamp * clock->unit_ns;
    return (int64_t)(clock->is_incremental ? clock->now_ns += ns : ns);
}

bool clocks_find_conversion(struct clocks *clocks, uint32_t clock, int64_t ns);

// False, with `*ns` as it was, if no snapshots link the clock to the trace's.
static inline bool clocks_convert(struct clocks *clocks, uint32_t clock, int64_t *ns) {
    const struct conversion *known = &clocks->all.at[clock].conversion;
    if (unlikely(known->version != clocks->snapshots + 1 || *ns < known->first ||
                 *ns > known->last) &&
        !clocks_find_conversion(clocks, clock, *ns))
        return false;
    clocks->is_settled = true;
    *ns = add_clamped(*ns, clocks->all.at[clock].conversion.offset);
    return true;
}
