// sampled_event.h: what the name of a sample's event says, in the syntax of `perf record -e`.
#pragma once

#include "base/buffer.h"

// The name of the profile that its samples belong to. A hybrid CPU has an event for each kind of
// core, and those are one profile: `cpu_core/cycles/u` and `cpu_atom/cycles/u` give `cycles:u`.
// So do `cycles:upp` and `cycles/freq=99/u`, which differ only in how they are sampled.
void sampled_event_format(struct buffer *out, struct text name);
// Whether its periods are nanoseconds of CPU time.
bool sampled_event_is_clock(struct text name);
// An event of another profiler than Linux's may state its unit, as pprof does: `delay/nanoseconds`.
enum stated_unit { STATES_NO_UNIT, STATES_COUNT, STATES_NANOSECONDS, STATES_BYTES, STATED_UNITS };
const char *stated_unit_name(enum stated_unit unit);
// Takes the unit off the name.
enum stated_unit sampled_event_take_unit(struct text *name);
// Stated or not: what its periods are in.
enum stated_unit sampled_event_unit(struct text name);
// Whether it goes in step with CPU time: a clock, cycles, or an event that has no name.
bool sampled_event_follows_time(struct text name);
// Whether it is named as `system:event` is, and not as `cycles:u`.
bool sampled_event_is_tracepoint(struct text name);
// Whether its samples are taken as threads leave their CPUs, and so have the stacks that block.
bool sampled_event_is_switch(struct text name);
