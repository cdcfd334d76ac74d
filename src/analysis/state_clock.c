#include "analysis/state_clock.h"

static void add_row_until(struct state_times *times, const struct store *store, uint32_t row,
                          int64_t ts) {
    state_times_add(times, thread_state_get(store, THREAD_STATE_STATE, row),
                    subtract_clamped(MIN(ts, thread_state_end(store, row)),
                                     thread_state_get(store, THREAD_STATE_TS, row)));
}

bool state_clock_init(struct state_clock *clock, const struct store *store, struct error *err) {
    uint32_t rows = store->tables[TABLE_THREAD_STATES].rows;
    if (!thread_index_init(&clock->threads, store, err) ||
        !scratch_init(&clock->readings, (rows + (size_t)1) * sizeof(struct state_times), err))
        return false;
    struct state_times *readings = clock->readings.at;
    VEC(struct state_times) so_far = {0}; // by thread
    for (uint32_t row = 1; row <= rows; row++) {
        struct state_times *times =
            vec_slot(&so_far, (uint32_t)thread_state_get(store, THREAD_STATE_THREAD, row));
        readings[row] = *times;
        add_row_until(times, store, row, INT64_MAX);
    }
    vec_deinit(&so_far);
    return true;
}

void state_clock_deinit(struct state_clock *clock) {
    thread_index_deinit(&clock->threads);
    scratch_deinit(&clock->readings);
}

struct state_times state_clock_read(const struct state_clock *clock, uint32_t thread, int64_t ts) {
    const struct store *store = clock->threads.store;
    struct row_list rows = thread_states(&clock->threads, thread);
    const uint32_t *later =
        row_list_search(rows, row, thread_state_get(store, THREAD_STATE_TS, row) <= ts);
    if (later == rows.at)
        return (struct state_times){0};
    struct state_times times = ((const struct state_times *)clock->readings.at)[later[-1]];
    add_row_until(&times, store, later[-1], ts);
    return times;
}

struct state_times state_clock_between(const struct state_clock *clock, uint32_t thread,
                                       int64_t start, int64_t end) {
    struct state_times first = state_clock_read(clock, thread, start),
                       last = state_clock_read(clock, thread, end);
    return (struct state_times){last.running - first.running, last.runnable - first.runnable,
                                last.blocked - first.blocked, last.off_cpu - first.off_cpu};
}
