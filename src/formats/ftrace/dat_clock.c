#include "formats/ftrace/dat_clock.h"

static const struct diagnostic
    OTHER_UNIT = {"dat_clock_unit", SEVERITY_INFO,
                  "traces whose clock counts in an unknown unit, which is shown as nanoseconds",
                  .is_noted = true},
    SEVERAL_CLOCKS = {"dat_several_clocks", SEVERITY_INFO,
                      "traces whose instances have different clocks, which are taken for one",
                      .is_noted = true};

// One of tracefs's `trace_clock`, and what other sources call it.
struct trace_clock {
    const char *name, *common_name;
    bool counts_ns;
};

static const struct trace_clock CLOCKS[] = {
    {"local", "ftrace's local", true},
    {"global", "ftrace's global", true},
    {"perf", "perf's own", true},
    {"mono", "monotonic", true},
    {"mono_raw", "monotonic_raw", true},
    {"boot", "boottime", true},
    {"tai", "tai", true},
    {"tsc2nsec", "the CPU's counter", true},
    {"x86-tsc", "the CPU's counter"},
    {"ppc-tb", "the CPU's counter"},
    {"counter", "a count of events"},
    {"uptime", "jiffies"},
};

void dat_clock_take_name(struct dat_clock *clock, struct text name) {
    const char *open = memchr(name.at, '[', name.size), *close = memchr(name.at, ']', name.size);
    if (open && close && open < close)
        name = (struct text){open + 1, close - open - 1};
    for (const struct trace_clock *kind = CLOCKS; kind < CLOCKS + COUNT_OF(CLOCKS); kind++) {
        if (!text_is(name, kind->name))
            continue;
        clock->kind = clock->kind ?: kind;
        clock->are_several |= clock->kind != kind;
    }
}

// trace-cmd writes a negative date as an unsigned number.
static int64_t number_in(struct text text) {
    SCOPED(free_string) char *string = format_string("%.*s", (int)MIN(text.size, KIB), text.at);
    return (int64_t)strtoull(string, NULL, 0);
}

void dat_clock_take_date(struct dat_clock *clock, struct text microseconds) {
    clock->offset = add_clamped(clock->offset, multiply_clamped(number_in(microseconds), 1000));
    clock->has_date = true;
}

void dat_clock_take_offset(struct dat_clock *clock, struct text nanoseconds) {
    clock->offset = add_clamped(clock->offset, number_in(nanoseconds));
}

void dat_clock_take_rate(struct dat_clock *clock, struct tracing_cursor *c) {
    uint32_t multiplier = tracing_number(c, 4), shift = tracing_number(c, 4);
    if (shift > 32)
        return cursor_fail(&c->bytes);
    clock->multiplier = multiplier;
    clock->shift = shift;
}

// Shifts.

static int compare_shifts(const void *a, const void *b, void *context) {
    (void)context;
    return COMPARE(((const struct time_shift *)a)->time, ((const struct time_shift *)b)->time);
}

static void take_cpu_shifts(time_shifts *shifts, struct tracing_cursor *c) {
    uint32_t count = tracing_number(c, 4);
    if (count > cursor_left(&c->bytes) / (3 * sizeof(uint64_t)))
        return cursor_fail(&c->bytes);
    while (shifts->count < count)
        *vec_add(shifts) = (struct time_shift){(int64_t)tracing_number(c, 8)};
    vec_each (shift, shifts)
        shift->offset = (int64_t)tracing_number(c, 8);
    vec_each (shift, shifts)
        shift->scale = tracing_number(c, 8);
}

void dat_clock_take_shifts(struct dat_clock *clock, struct tracing_cursor *c) {
    enum { INTERPOLATE = 1 };
    dat_clock_deinit(clock);
    tracing_number(c, 8); // the id of the host's trace
    clock->interpolates = tracing_number(c, 4) & INTERPOLATE;
    for (uint32_t cpu = 0, cpus = tracing_number(c, 4); cpu < MIN(cpus, MAX_CPUS); cpu++)
        take_cpu_shifts(vec_slot(&clock->shifts, cpu), c);
    bool has_fractions = cursor_left(&c->bytes);
    vec_each (shifts, &clock->shifts) {
        vec_each (shift, shifts)
            shift->fraction_bits = has_fractions ? tracing_number(c, 8) % 64 : 0;
        vec_sort(shifts, compare_shifts, NULL);
    }
    if (c->bytes.overrun)
        dat_clock_deinit(clock);
}

// By the two shifts around it, or the nearest two.
static uint64_t to_host(const struct dat_clock *clock, const time_shifts *shifts, uint64_t stamp) {
    if (shifts->count < 2)
        return stamp + (shifts->count ? shifts->at->offset : 0);
    const struct time_shift *from = shifts->at, *to = vec_last(shifts);
    while (to - from > 1) {
        const struct time_shift *middle = from + (to - from) / 2;
        *(middle->time <= (int64_t)stamp ? &from : &to) = middle;
    }
    int64_t apart = subtract_clamped(to->time, from->time);
    int64_t drift = multiply_clamped(subtract_clamped((int64_t)stamp, from->time),
                                     subtract_clamped(to->offset, from->offset));
    drift = clock->interpolates && apart ? add_clamped(drift, apart / 2) / apart : 0;
    return (stamp * from->scale >> from->fraction_bits) + from->offset + drift;
}

uint64_t dat_clock_scale(const struct dat_clock *clock, uint64_t stamp, int32_t cpu) {
    if ((size_t)cpu < clock->shifts.count)
        stamp = to_host(clock, &clock->shifts.at[cpu], stamp);
    if (!clock->multiplier)
        return stamp;
    return ((stamp & UINT32_MAX) * clock->multiplier >> clock->shift) +
           ((stamp >> 32) * clock->multiplier << (32 - clock->shift));
}

void dat_clock_describe(const struct dat_clock *clock, struct source *source,
                        struct diagnostics *diagnostics) {
    if (clock->has_date) {
        source->clock = "realtime";
        source->moment = source->wall_time = clock->offset;
    } else if (clock->kind && !clock->offset && !clock->shifts.count) {
        source->clock = clock->kind->common_name;
    }
    diagnostics_count(diagnostics, &OTHER_UNIT,
                      clock->kind && !clock->kind->counts_ns && !clock->multiplier);
    diagnostics_count(diagnostics, &SEVERAL_CLOCKS, clock->are_several);
}

void dat_clock_deinit(struct dat_clock *clock) {
    vec_each (shifts, &clock->shifts)
        vec_deinit(shifts);
    vec_deinit(&clock->shifts);
}
