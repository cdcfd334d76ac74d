// kernel_clock.h: the clocks as the kernel's records have them, outside any time namespace.
#pragma once

#include <stdint.h>

struct kernel_clock {
    int64_t boottime_ahead, monotonic_ahead; // how far weft's own are
    int64_t suspended;                       // as last seen
};

void kernel_clock_init(struct kernel_clock *clock);
int64_t kernel_boottime(const struct kernel_clock *clock);
// How far CLOCK_BOOTTIME is ahead of CLOCK_MONOTONIC. It changes only when the machine has slept.
int64_t kernel_time_suspended(struct kernel_clock *clock);
