// text_graph.h: the times of function_graph's entries and exits, for one thread.
//
// A line has its time to a microsecond, or not at all, but an exit has its duration to a
// nanosecond. So an exit is put that long after its entry, and what follows it no earlier.
#pragma once

#include "base/vec.h"
#include "model/event.h"

// Zeroed, it is ready.
struct graph_clock {
    int64_t now, last_stated; // the second is the last line's own time
    VEC(int64_t) starts;      // by depth
};

// Each gives the event a time, if it has EVENT_TIMELESS, or a better one.
void graph_clock_pass(struct graph_clock *clock, struct event *event);
void graph_clock_enter(struct graph_clock *clock, struct event *entry, uint64_t depth);
// The duration is negative if it is not known.
void graph_clock_leave(struct graph_clock *clock, struct event *exit, uint64_t depth,
                       int64_t duration);
