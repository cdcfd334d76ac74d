// thread_summary.h: how each thread spent its time, and how long it took to run once woken.
#pragma once

#include "analysis/scope.h"
#include "analysis/state_times.h"

struct thread_summary {
    uint32_t thread;
    struct state_times times;
    int64_t missing;               // between its first state and its last
    int64_t switches, preemptions; // onto a CPU; and off one while it could have run
    // Of the wakeups in the range after which it is known to have run, each taken whole.
    struct latencies {
        int64_t count, p50, p99, max;
        int64_t max_at; // the time of that wakeup
    } latency;
};

typedef VEC(struct thread_summary) thread_summaries;

// Lists the threads in scope that have a state in the range, but for idle ones. The one that ran
// longest comes first.
bool summarize_threads(thread_summaries *out, const struct scope *scope, struct error *err);
