// sched.h: tables of threads' times and latencies, of the loads of CPUs and interrupts, and of
// periodic spans.
#pragma once

#include "base/grid.h"
#include "store/store.h"

enum sched_table {
    SCHED_THREADS,
    SCHED_CPUS,
    SCHED_INTERRUPTS,
    SCHED_PERIODS,
    SCHED_OVERVIEW, // those of the first three that have rows
};

struct sched_request {
    enum sched_table table;
    const struct selection *selection; // its names are of the periodic spans
    int64_t deadline;                  // of those; or NO_DEADLINE (periods.h)
};

// The store has the whole trace.
bool report_sched(struct store *store, const struct sched_request *request, struct grid *out,
                  struct error *err);
