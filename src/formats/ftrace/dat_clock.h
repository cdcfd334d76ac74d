// dat_clock.h: the options of a trace.dat that bear on time. They are applied as `trace-cmd report`
// applies them, so both show the same times. A zeroed clock leaves times as they are.
#pragma once

#include "formats/ftrace/tracing_data.h"

// How a guest's clock stood to its host's at one moment.
struct time_shift {
    int64_t time, offset;
    uint64_t scale, fraction_bits;
};

typedef VEC(struct time_shift) time_shifts;

struct dat_clock {
    const struct trace_clock *kind;
    bool are_several, has_date, interpolates;
    int64_t offset;
    uint32_t multiplier, shift; // make nanoseconds of cycles
    VEC(time_shifts) shifts;    // by CPU
};

// Of an instance that has events: a name, or tracefs's list with that name in brackets.
void dat_clock_take_name(struct dat_clock *clock, struct text name);
void dat_clock_take_date(struct dat_clock *clock, struct text microseconds);
void dat_clock_take_offset(struct dat_clock *clock, struct text nanoseconds);
void dat_clock_take_rate(struct dat_clock *clock, struct tracing_cursor *c);
void dat_clock_take_shifts(struct dat_clock *clock, struct tracing_cursor *c);
// Once all options are known.
void dat_clock_describe(const struct dat_clock *clock, struct source *source,
                        struct diagnostics *diagnostics);
void dat_clock_deinit(struct dat_clock *clock);

uint64_t dat_clock_scale(const struct dat_clock *clock, uint64_t stamp, int32_t cpu);

static inline int64_t dat_clock_time(const struct dat_clock *clock, uint64_t stamp, int32_t cpu) {
    if (unlikely(clock->multiplier || clock->shifts.count))
        stamp = dat_clock_scale(clock, stamp, cpu);
    return (int64_t)(stamp + clock->offset);
}
