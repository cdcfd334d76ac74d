#include "reports/span_rows.h"

#include "base/quantile.h"
#include "reports/labels.h"

enum { STATE_COLUMNS = 3 };

void span_rows_add_columns(struct grid *out, const char *by, bool has_states) {
    static const char *const COLUMNS[] = {"name",       "count",   "total",    "self",
                                          "p50",        "p99",     "max",      "failures",
                                          "unfinished", "running", "runnable", "blocked"};
    add_split_columns(out, COLUMNS, COUNT_OF(COLUMNS) - (has_states ? 0 : STATE_COLUMNS), by);
}

void span_rows_put(struct grid *out, const struct span_sums *sums, struct spread spread) {
    grid_integer(out, sums->finished + sums->unfinished);
    grid_duration(out, sums->total);
    grid_duration(out, sums->self);
    const int64_t durations[] = {spread.p50, spread.p99, sums->max};
    for (size_t i = 0; i < COUNT_OF(durations); i++)
        sums->finished ? grid_duration(out, durations[i]) : grid_null(out);
    grid_integer(out, sums->failures);
    grid_integer(out, sums->unfinished);
}

static bool find_spread(struct timings *spans, const struct timing *first,
                        const struct span_sums *sums, struct spread *spread, struct error *err) {
    size_t count = sums->finished;
    SCOPED(scratch_deinit) struct scratch memory = {0};
    if (!scratch_init(&memory, count * sizeof(outcome), err))
        return false;
    for (size_t done = 0; done < count; done += first++->sums.finished)
        timings_read(spans, first, (outcome *)memory.at + done);
    if (sums->failures)
        copy_durations(memory.at, memory.at, count);
    spread->p50 = rounded_quantile_of(memory.at, count, 50);
    spread->p99 = rounded_quantile_of(memory.at, count, 99);
    return spool_ok(&spans->spool, err);
}

// A span may be on a thread that has no states, and a trace may not say why a thread left its CPU.
static void put_states(struct state_times times, struct grid *out) {
    bool has_any = state_times_total(times),
         has_reasons = has_any && (times.runnable || times.blocked || !times.off_cpu);
    has_any ? grid_duration(out, times.running) : grid_null(out);
    has_reasons ? grid_duration(out, times.runnable) : grid_null(out);
    has_reasons ? grid_duration(out, times.blocked) : grid_null(out);
}

bool span_rows_put_timings(struct grid *out, struct timings *spans, const struct timing *first,
                           size_t count, struct error *err) {
    struct span_sums sums = {0};
    struct state_times states = {0};
    for (size_t i = 0; i < count; i++) {
        span_sums_add(&sums, &first[i].sums);
        state_times_add_all(&states, first[i].states);
    }
    struct spread spread = {0};
    if (sums.finished && !find_spread(spans, first, &sums, &spread, err))
        return false;
    span_rows_put(out, &sums, spread);
    if (spans->states)
        put_states(states, out);
    return true;
}
