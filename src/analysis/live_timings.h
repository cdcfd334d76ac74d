// live_timings.h: what timings.h finds, for spans that are followed: in bounded memory, and with
// the events in the order in which they come (LATE_STAYS in pipeline/nest.h).
#pragma once

#include "analysis/name_table.h"
#include "analysis/span_forest.h"
#include "model/sweep.h"

// Zeroed but for its first two members, it is ready.
struct live_timings {
    struct catalog *catalog;
    struct class_test taken;
    int64_t from; // a span that ends before then is not counted, but comes off its parent's time

    // The rest is private.
    struct name_table *table;
    VEC(uint32_t) row_of_class; // one more than that
    VEC(struct span_forest) tracks;
    size_t used_tracks;
};

// From now on, each span counts in this table when its end is known.
void live_timings_use(struct live_timings *timings, struct name_table *table);
// Passes over the events that are not of spans.
void live_timings_add(struct live_timings *timings, const struct event *event);
// It keeps the tracks that had a span last, since their parents may be yet to come.
struct keeper live_timings_keeper(struct live_timings *timings);
void live_timings_deinit(struct live_timings *timings);
