// sched_filter.h: takes switches, wakeups and waits out of a trace, and leaves what remains of each
// thread's states right.
//
// A stay on a CPU is kept whole, like a span. A switch loses the thread that is not wanted, as if
// the CPU were idle, and the one whose stay is outside the range, since the rest of that thread's
// story is missing. Cuts stay, and marks take the place of the events around them (gaps.h).
//
// With `open_states`, which it owns, any state that is open at the range's start is kept whole. The
// events of all CPUs must then come in order of time.
#pragma once

#include "model/batch.h"
#include "model/selection.h"
#include "pipeline/open_states.h"

// Zeroed but for these first three, it is ready.
struct sched_filter {
    const struct selection *selection;
    const struct catalog *catalog;
    struct open_states *open_states; // or NULL
    VEC(struct filtered_cpu) cpus;   // by track
    uint64_t early_events;
};

// Adds to `out` whatever is to go out now. The event is borrowed.
void sched_filter_add(struct sched_filter *filter, struct time_range range, struct event event,
                      struct batch *out);
// For a sample before the range, which may be the stack of a state.
void sched_filter_add_stack(struct sched_filter *filter, const struct event *sample);
// Adds the stays and states that began before the range, and that no event has followed.
void sched_filter_finish(struct sched_filter *filter, struct batch *out);
void sched_filter_mark(const struct sched_filter *filter, struct marks *marks);
void sched_filter_deinit(struct sched_filter *filter);
