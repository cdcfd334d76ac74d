// linux_state.h: the `prev_state` of Linux's sched_switch, whose upper bits changed in 4.14.
#pragma once

#include "model/event.h"

#define MODERN_STATES_RELEASE "4.14.0"
// Written where a format needs a release, and the kernel may not even be Linux.
#define UNKNOWN_RELEASE MODERN_STATES_RELEASE "-unknown"
// The `prev_state` of a switch that does not say why its thread left.
#define UNKNOWN_PREV_STATE UINT64_MAX

bool has_modern_states(const char *kernel_release);
// Of a switch, in the modern bits.
uint64_t linux_prev_state(const struct event *change);
// Of several flags, the one that says most.
enum thread_state linux_state_of(uint64_t bits, bool is_modern);
// The same for a task's own `state` from 4.14 on, which the kernel's tracepoint does not report.
enum thread_state linux_task_state_of(uint64_t bits);
// Of the letters that the kernel or trace-cmd prints for it, such as "R+" or "D|K".
enum thread_state linux_state_named(struct text letters);
// Whether the bits mean the same in all releases.
bool is_timeless_state(uint64_t bits);

enum { LINUX_FLAG_HARDIRQ = 0x08, LINUX_FLAG_SOFTIRQ = 0x10, LINUX_FLAG_NMI = 0x40 };

// Whether a tracepoint's `common_flags` say that it was hit in an interrupt: hard, soft or NMI.
static inline bool linux_flags_show_interrupt(uint64_t flags) {
    return flags & (LINUX_FLAG_HARDIRQ | LINUX_FLAG_SOFTIRQ | LINUX_FLAG_NMI);
}
