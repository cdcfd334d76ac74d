// open_states.h: finds, among the events before a range, those that give each thread the state that
// it has as the range starts.
//
// They keep their times, so such a state is kept whole, like a span. One that lost events may have
// ended is left out. Each CPU's last switch of a thread off it is kept as well, or the CPU would
// look idle since an earlier one.
#pragma once

#include "model/batch.h"
#include "model/scheduling.h"
#include "model/sweep.h"

// An event without its details, and its place among those that came. 0 is no event.
struct early_event {
    uint64_t place;
    struct event event;
};

typedef VEC(struct early_event) early_events;

// Zeroed but for the catalog, it is ready.
struct open_states {
    const struct catalog *catalog;
    VEC(struct thread_story) threads;
    VEC(struct cpu_story) cpus; // by track
    VEC(uint64_t) known_from;   // by source: the place at which its last gap ended
    sample_kinds sample_kinds;
};

// Takes switches, wakeups and waits, in order of time. A switch with no thread must be a cut.
void open_states_add(struct open_states *states, struct early_event early);
// Takes samples, in any order.
void open_states_add_stack(struct open_states *states, const struct event *sample);
// Adds the stacks to `out`, and the other events to those that `needed` has, in order and once
// each. A switch is without a thread that does not need it.
void open_states_collect(struct open_states *states, early_events *needed, struct batch *out);
void open_states_mark(struct open_states *states, struct marks *marks);
void open_states_deinit(struct open_states *states);
