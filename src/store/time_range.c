// The first and the last time in a store.
#include "store/store.h"

static const struct {
    enum table_number table;
    unsigned column;
    unsigned is_sum; // if not 0, the column that marks the rows that have no time
} TIMES[] = {
    {TABLE_SPANS, SPAN_TS},
    {TABLE_COUNTERS, COUNTER_TS},
    {TABLE_LOGS, LOG_TS},
    {TABLE_SCHED, SCHED_TS},
    {TABLE_PERF_SAMPLES, SAMPLE_TS, SAMPLE_SUMMED},
    {TABLE_STACK_SAMPLES, SAMPLE_TS, SAMPLE_SUMMED},
    {TABLE_HEAP, HEAP_TS, HEAP_IS_SUM},
    {TABLE_KERNEL_EVENTS, KERNEL_TS},
    {TABLE_THREAD_STATES, THREAD_STATE_TS},
    {TABLE_CPU_STRETCHES, STRETCH_TS},
    {TABLE_CPU_STRETCHES, STRETCH_END},
};

// The blocks' bounds rule out most rows, and more of them from the back.
static void include_ends(struct time_range *range, const struct table *table, unsigned ts,
                         unsigned dur) {
    for (size_t block = table->columns[ts].blocks.count; block-- > 0;) {
        if (add_clamped(table->columns[ts].blocks.at[block].max,
                        table->columns[dur].blocks.at[block].max) <= range->end)
            continue;
        uint32_t last = MIN(table->rows, (block + 1) * BLOCK_ROWS - 1);
        for (uint32_t row = MAX(block * BLOCK_ROWS, 1); row <= last; row++) {
            int64_t end = add_clamped(table_get(table, ts, row), table_get(table, dur, row));
            range->end = MAX(range->end, end);
        }
    }
}

static void include_timed(struct time_range *range, const struct table *table, unsigned ts,
                          unsigned is_sum) {
    for (uint32_t row = 1; row <= table->rows; row++)
        if (!table_get(table, is_sum, row))
            time_range_include(range, &(struct event){.ts = table_get(table, ts, row)});
}

struct time_range store_time_range(const struct store *store) {
    struct time_range range = NO_TIME_RANGE;
    for (size_t i = 0; i < COUNT_OF(TIMES); i++) {
        const struct table *table = &store->tables[TIMES[i].table];
        if (table->rows && TIMES[i].is_sum && table->columns[TIMES[i].is_sum].max) {
            include_timed(&range, table, TIMES[i].column, TIMES[i].is_sum);
        } else if (table->rows) {
            range.start = MIN(range.start, table->columns[TIMES[i].column].min);
            range.end = MAX(range.end, table->columns[TIMES[i].column].max);
        }
    }
    if (range.start > range.end)
        return (struct time_range){0};
    include_ends(&range, &store->tables[TABLE_SPANS], SPAN_TS, SPAN_DUR);
    include_ends(&range, &store->tables[TABLE_SCHED], SCHED_TS, SCHED_DUR);
    return range;
}

struct time_window store_window(const struct store *store, const struct selection *selection) {
    struct time_window window = time_window_of(selection->from, selection->until);
    if (!window.is_resolved)
        time_window_resolve(&window, store->catalog, store_time_range(store));
    return window;
}
