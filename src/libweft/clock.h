// clock.h: nanoseconds of CLOCK_BOOTTIME, for the price of reading the CPU's counter.
//
// The process shares one function from ticks to time, made of straight lines that each hold for a
// few milliseconds. Whoever first needs a time beyond the current line reads the kernel's clock
// and draws the next one, which starts no lower than the last one ended. All threads thus agree
// on the time of every tick. Until the counter's rate is known, and on machines whose kernel does
// not trust the counter, there is no line and times come from the kernel.
#pragma once

#include <stdatomic.h>
#include <time.h>

#include "libweft/system.h"

enum { SLOPE_SHIFT = 32 };

struct clock_line {
    uint64_t tick, time; // where it starts
    uint64_t length;     // in ticks; 0 for no line
    uint64_t slope;      // nanoseconds a tick, shifted left by SLOPE_SHIFT
};

// One writer's view. Zeroed, it is ready for use.
struct clock {
    struct clock_line line;
    uint64_t last; // no later reading is below this
};

#if defined __x86_64__
#define COUNTER_CLOCKSOURCE "tsc"
static inline uint64_t counter_read(void) {
    return __builtin_ia32_rdtsc();
}
#elif defined __aarch64__
#define COUNTER_CLOCKSOURCE "arch_sys_counter"
static inline uint64_t counter_read(void) {
    uint64_t ticks;
    __asm__ volatile("isb\n\tmrs %0, cntvct_el0" : "=r"(ticks)::"memory");
    return ticks;
}
#else
#define COUNTER_CLOCKSOURCE "(none)"
static inline uint64_t counter_read(void) {
    return 0;
}
#endif

// Decides whether to use the counter.
void weft_clock_choose(void);
void weft_clock_after_fork(void);

uint64_t weft_kernel_time(clockid_t id);
uint64_t weft_clock_read_slowly(struct clock *clock);

static inline uint64_t clock_line_at(const struct clock_line *line, uint64_t ticks) {
    return line->time + (ticks * line->slope >> SLOPE_SHIFT);
}

static inline uint64_t clock_advance(struct clock *clock, uint64_t time) {
    return clock->last = MAX(time, clock->last);
}

// Fails if the writer's line does not cover the present, or would make its time step back.
static inline bool clock_try_read(struct clock *clock, uint64_t *time) {
    uint64_t ticks = counter_read() - clock->line.tick;
    if (!LIKELY(ticks < clock->line.length))
        return false;
    *time = clock_line_at(&clock->line, ticks);
    if (!LIKELY(*time >= clock->last))
        return false;
    clock->last = *time;
    return true;
}

static inline uint64_t clock_read(struct clock *clock) {
    uint64_t time;
    return clock_try_read(clock, &time) ? time : weft_clock_read_slowly(clock);
}
