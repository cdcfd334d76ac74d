// state_times.h: a time, split by what a thread was doing.
#pragma once

#include "model/event.h"

struct state_times {
    int64_t running, runnable, blocked;
    int64_t off_cpu; // and the trace does not say why
};

static inline void state_times_add(struct state_times *times, enum thread_state state, int64_t ns) {
    if (state_has_exited(state))
        return;
    int64_t *sum = state == STATE_RUNNING     ? &times->running
                   : state_is_runnable(state) ? &times->runnable
                   : state_is_blocked(state)  ? &times->blocked
                                              : &times->off_cpu;
    *sum = add_clamped(*sum, ns);
}

static inline int64_t state_times_total(struct state_times times) {
    return add_clamped(add_clamped(times.running, times.runnable),
                       add_clamped(times.blocked, times.off_cpu));
}

static inline void state_times_add_all(struct state_times *to, struct state_times times) {
    state_times_add(to, STATE_RUNNING, times.running);
    state_times_add(to, STATE_RUNNABLE, times.runnable);
    state_times_add(to, STATE_ASLEEP, times.blocked);
    state_times_add(to, STATE_UNKNOWN, times.off_cpu);
}
