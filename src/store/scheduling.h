// scheduling.h: fills the tables of stays on CPUs, their stretches, and threads' states.
//
// A CPU's events come in order, which is all that its stays need. A thread's come from all CPUs,
// so they wait in a sorter until the end.
#pragma once

#include "model/scheduling.h"
#include "store/thread_states.h"

// Zeroed but for its store, it is ready.
struct scheduling {
    struct store *store;
    VEC(struct loaded_cpu) cpus; // by track
    VEC(struct source_end {
        bool is_set;
        int64_t ts;
    })
    source_ends;
    sample_kinds sample_kinds;
    struct sorter transitions;
    gap_list gaps;
};

// Takes a switch, a wakeup, a wait or a sample.
void scheduling_add(struct scheduling *scheduling, const struct event *event);
bool scheduling_finish(struct scheduling *scheduling, struct error *err);
void scheduling_deinit(struct scheduling *scheduling);
