// clocks.h: turns the readings of a trace's clocks into the trace's own time.
//
// Each snapshot links all the clocks in it. A reading is carried along the shortest chain of links,
// by the latest snapshot of each that is not after it. A zeroed set has no snapshot.
#pragma once

#include "base/map.h"
#include "base/vec.h"

struct clock {
    bool is_private, is_defined, is_incremental;
    uint64_t unit_ns;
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
    struct map by_id, link_numbers;
    uint64_t snapshots;
    uint32_t primary; // its id, or 0 for the default
    bool is_settled;  // times have been given in it, so it stays
    bool has_realtime;
    int64_t realtime; // in the first snapshot that has it
};

enum snapshot_use {
    SNAPSHOT_IN_ORDER,
    SNAPSHOT_FORESEEN, // its turn is still to come, so it must not change a private clock
};

// False if it names another primary clock than the one that is in use.
bool clocks_add_snapshot(struct clocks *clocks, uint32_t sequence, struct text snapshot,
                         enum snapshot_use use, bool *is_malformed);
// The index of a clock, which need not be defined yet.
uint32_t clocks_find(struct clocks *clocks, uint32_t sequence, uint32_t id);
uint32_t clocks_primary_id(const struct clocks *clocks);
// NULL if the primary clock is not one of Linux's.
const char *clocks_primary_name(const struct clocks *clocks);
// One moment in the trace's time and since 1970; false if no snapshots tell.
bool clocks_wall_time(struct clocks *clocks, int64_t *moment, int64_t *wall_time);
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
