// recorded.h: relates clocks by what their files record, and by offsets that the user gives.
#pragma once

#include "pipeline/clocks/clock_sync.h"

// Sources are added one by one. Zeroed but for its first two members, it is ready.
struct recorded_clocks {
    struct catalog *catalog;
    const struct clock_sync *clock_sync;
    VEC(struct source_clock) clocks; // by source
    uint32_t reference;              // the first that knows the time of day
    struct map sharers; // the first source of each clock, by what tells that clock from others
};

// A source whose first time can only be a date gets that as its `wall_time`.
void infer_wall_time(struct source *source, int64_t first_time);
void relate_as_recorded(struct recorded_clocks *recorded, uint32_t id);
void recorded_clocks_deinit(struct recorded_clocks *recorded);

// Whether the user means this source by `trace`.
bool names_trace(const char *trace, struct text source_name);
