// state_clock.h: how long a thread has been in each state so far. The difference of two readings
// splits the time between them, at the same cost however long that is.
#pragma once

#include "analysis/state_times.h"
#include "store/threads.h"

struct state_clock {
    struct thread_index threads;
    struct scratch readings; // as each row begins
};

bool state_clock_init(struct state_clock *clock, const struct store *store, struct error *err);
void state_clock_deinit(struct state_clock *clock);

// Time that is not known is in none of the states.
struct state_times state_clock_read(const struct state_clock *clock, uint32_t thread, int64_t ts);
struct state_times state_clock_between(const struct state_clock *clock, uint32_t thread,
                                       int64_t start, int64_t end);
