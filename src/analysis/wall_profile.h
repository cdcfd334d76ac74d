// wall_profile.h: the time of threads' states, summed by stack.
//
// A wait goes to the stack with which its thread left the CPU. States tell exactly how long a
// thread ran, and its samples only where: so they share that time, in proportion to their periods.
#pragma once

#include "analysis/profile.h"
#include "analysis/scope.h"

struct wall_options {
    enum measure measure; // MEASURE_BLOCKED or MEASURE_WALL
    bool marks_blocked;   // the stack of every such wait ends in a frame that says so
};

// Fills PART_STATES of a finished profile, which has the scope's samples. Fails if the store has no
// states.
bool profile_add_states(struct profile *profile, struct scope *scope, struct wall_options options,
                        struct error *err);
