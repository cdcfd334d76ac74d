// loads.h: how busy each CPU was, with threads and with interrupt handlers.
//
// A CPU's figures are of the time in which none of its switches is missing.
#pragma once

#include "analysis/scope.h"

struct cpu_load {
    uint32_t track;
    int32_t cpu;
    int64_t traced;
    int64_t threads;    // that are in scope and not idle, less the handlers that interrupted them
    int64_t interrupts; // outermost spans on the CPU's tracks of handlers
    int64_t switches;   // to such a thread
};

// The finished spans of one name on a track of handlers.
struct interrupt_load {
    uint32_t track, name;
    int64_t count, total, max; // only the total is clipped to the range
    // Its CPU's traced time, and the part of the total in that. With no CPU, it is all the range.
    int64_t traced, while_traced;
};

struct loads {
    VEC(struct cpu_load) cpus;             // by source and number
    VEC(struct interrupt_load) interrupts; // the largest total first
};

bool find_loads(struct loads *loads, const struct scope *scope, struct error *err);
void loads_deinit(struct loads *loads);
