#include "view/items.h"

#include <inttypes.h>

#include "analysis/program_call.h"
#include "model/functions.h"
#include "model/idle.h"

enum { LOG_LABEL_SIZE = 200 };

static void give_length(struct cell *cell, int64_t length) {
    cell->end = add_clamped(cell->start, length);
    cell->low = cell->high = (double)length;
}

// What never ended lasts until then.
static int64_t end_of_source(const struct items *items, uint32_t source) {
    return items->source_ends.count ? items->source_ends.at[source] : items->range.end;
}

static uint32_t slice_source(const struct store *store, uint32_t row) {
    return store->catalog->tracks.at[span_get(store, SPAN_TRACK, row)].source;
}

static uint32_t stay_source(const struct store *store, uint32_t row) {
    return store->catalog->threads.at[store_get(store, TABLE_SCHED, SCHED_THREAD, row)].source;
}

static void format_label_string(struct buffer *out, const struct store *store, uint32_t string) {
    buffer_add_text(out, catalog_text(store->catalog, string));
}

// Spans.

static bool span_lane(const struct store *store, uint32_t row, struct lane_key *key) {
    *key = (struct lane_key){span_get(store, SPAN_TRACK, row), span_get(store, SPAN_DEPTH, row)};
    return true;
}

static void describe_span(const struct items *items, struct cell *cell) {
    const struct store *store = items->store;
    int64_t dur = span_get(store, SPAN_DUR, cell->row);
    if (unlikely(dur < 0)) {
        dur = (int64_t)(map_get(&items->unfinished_ends, cell->row, 0) - 1);
        cell->flags |= CELL_UNFINISHED | (span_is_open(store, cell->row) ? CELL_OPEN : 0);
    }
    give_length(cell, dur);
    cell->label = store->catalog->classes.at[span_get(store, SPAN_CLASS, cell->row)].name;
    cell->flags |= span_get(store, SPAN_RESULT, cell->row) ? CELL_FAILED : 0;
}

// Counters.

static bool counter_lane(const struct store *store, uint32_t row, struct lane_key *key) {
    *key = (struct lane_key){store_get(store, TABLE_COUNTERS, COUNTER_TRACK, row)};
    return true;
}

static void describe_counter(const struct items *items, struct cell *cell) {
    cell->low = cell->high =
        real_from_bits(store_get(items->store, TABLE_COUNTERS, COUNTER_VALUE, cell->row));
}

// Stays on a CPU. Linux's idle thread has none, and the idle task of an RTOS has quiet ones.

static bool cpu_lane(const struct store *store, uint32_t row, struct lane_key *key) {
    const struct thread *thread =
        &store->catalog->threads.at[store_get(store, TABLE_SCHED, SCHED_THREAD, row)];
    *key = (struct lane_key){thread->source, store_get(store, TABLE_SCHED, SCHED_CPU, row)};
    return thread->tid != 0;
}

static void describe_stay(const struct items *items, struct cell *cell) {
    int64_t dur = store_get(items->store, TABLE_SCHED, SCHED_DUR, cell->row);
    if (store_get(items->store, TABLE_SCHED, SCHED_IS_CUT, cell->row))
        dur = 0;
    else if (dur < 0)
        dur = subtract_clamped(end_of_source(items, stay_source(items->store, cell->row)),
                               cell->start);
    give_length(cell, dur);
    cell->label = store_get(items->store, TABLE_SCHED, SCHED_THREAD, cell->row);
}

static enum activity stay_activity(const struct store *store, uint32_t row) {
    uint32_t thread = store_get(store, TABLE_SCHED, SCHED_THREAD, row);
    return thread_is_idle(store->catalog, thread) ? ACTIVITY_BLOCKED : ACTIVITY_RUNNING;
}

static void format_thread(struct buffer *out, const struct store *store, uint32_t id) {
    const struct thread *thread = &store->catalog->threads.at[id];
    buffer_add_text(out,
                    thread->name ? catalog_text(store->catalog, thread->name) : text_of("Thread"));
    buffer_printf(out, " %" PRId64, thread->tid);
}

// States, whose labels are their rows. Each lasts only as long as it is known to.

static bool state_lane(const struct store *store, uint32_t row, struct lane_key *key) {
    enum thread_state state = thread_state_get(store, THREAD_STATE_STATE, row);
    *key = (struct lane_key){thread_state_get(store, THREAD_STATE_THREAD, row)};
    return state != STATE_UNKNOWN && !state_has_exited(state) &&
           store->catalog->threads.at[key->owner].tid != 0;
}

static void describe_state(const struct items *items, struct cell *cell) {
    give_length(cell, subtract_clamped(thread_state_end(items->store, cell->row), cell->start));
    cell->label = cell->row;
}

// Linux has R+ only for a preemption inside the kernel. One in user code leaves a plain R.
static enum thread_state shown_state(const struct store *store, uint32_t row) {
    enum thread_state state = thread_state_get(store, THREAD_STATE_STATE, row);
    bool was_woken = thread_state_get(store, THREAD_STATE_WAKEUP, row) != NOT_WOKEN;
    return state == STATE_RUNNABLE && !was_woken ? STATE_PREEMPTED : state;
}

static enum activity state_activity(const struct store *store, uint32_t row) {
    switch (shown_state(store, row)) {
    case STATE_RUNNING:
        return ACTIVITY_RUNNING;
    case STATE_RUNNABLE:
        return ACTIVITY_RUNNABLE;
    case STATE_PREEMPTED:
        return ACTIVITY_PREEMPTED;
    case STATE_UNINTERRUPTIBLE:
        return ACTIVITY_UNINTERRUPTIBLE;
    default:
        return ACTIVITY_BLOCKED;
    }
}

static struct label_key state_label_key(const struct store *store, uint32_t row) {
    uint32_t state = shown_state(store, row);
    uint32_t where = thread_state_get(
        store, state == STATE_RUNNING ? THREAD_STATE_CPU : THREAD_STATE_STACK, row);
    return (struct label_key){pack_pair(state, where),
                              pack_pair(thread_state_get(store, THREAD_STATE_WAIT, row),
                                        thread_state_get(store, THREAD_STATE_REASON, row))};
}

static void format_wait(struct buffer *out, const struct store *store, uint32_t row) {
    uint32_t reason = thread_state_get(store, THREAD_STATE_REASON, row);
    uint32_t stack = thread_state_get(store, THREAD_STATE_STACK, row);
    bool is_object = thread_state_get(store, THREAD_STATE_WAIT, row) == WAIT_ON_OBJECT;
    if (reason && (is_object || !stack)) {
        buffer_add_string(out, is_object ? " on " : " in ");
        format_label_string(out, store, reason);
    }
    if (stack) {
        buffer_add_string(out, " in ");
        program_call_format(out, store->catalog, stack);
    }
}

static void format_state(struct buffer *out, const struct store *store, uint32_t row) {
    static const char *const WORDS[THREAD_STATES] = {
        [STATE_RUNNING] = "Running",     [STATE_RUNNABLE] = "Waiting for a CPU",
        [STATE_PREEMPTED] = "Preempted", [STATE_UNINTERRUPTIBLE] = "Uninterruptible",
        [STATE_STOPPED] = "Stopped",     [STATE_TRACED] = "Stopped",
    };
    enum thread_state state = shown_state(store, row);
    int64_t cpu = thread_state_get(store, THREAD_STATE_CPU, row);
    buffer_add_string(out, WORDS[state] ?: "Blocked");
    if (state == STATE_RUNNING && cpu != NO_CPU)
        buffer_printf(out, " on CPU %" PRId64, cpu);
    if (state_is_blocked(state))
        format_wait(out, store, row);
}

// Logs.

static bool log_lane(const struct store *store, uint32_t row, struct lane_key *key) {
    *key = (struct lane_key){store_get(store, TABLE_LOGS, LOG_THREAD, row)};
    return true;
}

static void describe_log(const struct items *items, struct cell *cell) {
    enum log_level level = store_get(items->store, TABLE_LOGS, LOG_SEVERITY, cell->row);
    cell->low = cell->high = level;
    cell->label = cell->row;
    cell->flags = level >= LEVEL_ERROR ? CELL_FAILED : level == LEVEL_WARNING ? CELL_WARNING : 0;
}

static void format_log(struct buffer *out, const struct store *store, uint32_t row) {
    struct text text = store_text(store, store_get(store, TABLE_LOGS, LOG_TEXT, row));
    size_t size = MIN(text.size, LOG_LABEL_SIZE);
    while (size > 0 && size < text.size && (text.at[size] & 0xc0) == 0x80)
        size--;
    buffer_add(out, text.at, size);
    buffer_add_string(out, size < text.size ? "…" : "");
}

// Samples and allocations, whose labels are stacks.

static bool lane_of_sample(const struct table *samples, uint32_t row, struct lane_key *key) {
    *key = (struct lane_key){table_get(samples, SAMPLE_THREAD, row),
                             table_get(samples, SAMPLE_NAME, row)};
    return true;
}

static bool sample_lane(const struct store *store, uint32_t row, struct lane_key *key) {
    return lane_of_sample(&store->tables[TABLE_PERF_SAMPLES], row, key);
}

static bool stack_sample_lane(const struct store *store, uint32_t row, struct lane_key *key) {
    return lane_of_sample(&store->tables[TABLE_STACK_SAMPLES], row, key);
}

static bool heap_lane(const struct store *store, uint32_t row, struct lane_key *key) {
    *key = (struct lane_key){store_get(store, TABLE_HEAP, HEAP_PROCESS, row),
                             store_get(store, TABLE_HEAP, HEAP_NAME, row)};
    return true;
}

static void describe_sample(const struct items *items, struct cell *cell) {
    cell->label = store_get(items->store, TABLE_PERF_SAMPLES, SAMPLE_STACK, cell->row);
}

static void describe_stack_sample(const struct items *items, struct cell *cell) {
    cell->label = store_get(items->store, TABLE_STACK_SAMPLES, SAMPLE_STACK, cell->row);
}

static void describe_heap(const struct items *items, struct cell *cell) {
    cell->low = cell->high = (double)store_get(items->store, TABLE_HEAP, HEAP_SIZE, cell->row);
    cell->label = store_get(items->store, TABLE_HEAP, HEAP_STACK, cell->row);
}

static void format_stack(struct buffer *out, const struct store *store, uint32_t stack) {
    if (stack)
        function_format(out, store->catalog, store->catalog->callsites.at[stack].frame, 0);
}

// clang-format off
const struct item_class ITEM_CLASSES[ITEM_KINDS] = {
    {"span",         TABLE_SPANS,        SPAN_TS,   true,  span_lane,    describe_span,    format_label_string},
    {"counter",      TABLE_COUNTERS,      COUNTER_TS, true,  counter_lane, describe_counter, format_label_string},
    {"cpu",          TABLE_SCHED,         SCHED_TS,   false, cpu_lane,     describe_stay,    format_thread,
                                                             stay_activity},
    {"state",        TABLE_THREAD_STATES, THREAD_STATE_TS,
                                                      true,  state_lane,   describe_state,   format_state,
                                                             state_activity, state_label_key},
    {"log",          TABLE_LOGS,          LOG_TS,     false, log_lane,     describe_log,     format_log},
    {"sample",       TABLE_PERF_SAMPLES,  SAMPLE_TS,  false, sample_lane,  describe_sample,  format_stack},
    {"stack_sample", TABLE_STACK_SAMPLES, SAMPLE_TS,  false, stack_sample_lane,
                                                             describe_stack_sample, format_stack},
    {"heap",         TABLE_HEAP,          HEAP_TS,    false, heap_lane,    describe_heap,    format_stack},
};
// clang-format on

// The range of time.

static void include_source_ends(struct items *items, enum table_number table, unsigned ts,
                                unsigned dur,
                                uint32_t (*source_of)(const struct store *store, uint32_t row)) {
    const struct store *store = items->store;
    for (uint32_t row = 1; row <= store->tables[table].rows; row++) {
        int64_t length = store_get(store, table, dur, row),
                *end = &items->source_ends.at[source_of(store, row)];
        int64_t own = add_clamped(store_get(store, table, ts, row), MAX(length, 0));
        *end = MAX(*end, own);
    }
}

static void find_source_ends(struct items *items) {
    while (items->source_ends.count < items->store->catalog->sources.count)
        *vec_add(&items->source_ends) = INT64_MIN;
    include_source_ends(items, TABLE_SPANS, SPAN_TS, SPAN_DUR, slice_source);
    include_source_ends(items, TABLE_SCHED, SCHED_TS, SCHED_DUR, stay_source);
}

// Unfinished spans. One lasts as long as the span around it, or its trace, unless its track lost
// events and goes on without it.

typedef VEC(struct unfinished {
    uint32_t row, depth;
    int64_t latest_end;
}) unfinished_spans;

static void end_unfinished(struct items *items, unfinished_spans *open, uint32_t depth,
                           int64_t ts) {
    for (; open->count && vec_last(open)->depth >= depth; open->count--) {
        const struct unfinished *span = vec_last(open);
        int64_t length =
            subtract_clamped(MIN(ts, span->latest_end), span_get(items->store, SPAN_TS, span->row));
        map_put(&items->unfinished_ends, span->row, 0, (uint64_t)MAX(length, 0) + 1);
    }
}

static int64_t latest_end(const struct items *items, const unfinished_spans *open, uint32_t row) {
    uint32_t parent = span_get(items->store, SPAN_PARENT, row);
    if (span_is_open(items->store, row))
        return items->range.end;
    if (!parent)
        return end_of_source(items, slice_source(items->store, row));
    if (open->count && vec_last(open)->row == parent)
        return vec_last(open)->latest_end;
    return add_clamped(span_get(items->store, SPAN_TS, parent),
                       span_get(items->store, SPAN_DUR, parent));
}

static void find_unfinished_ends(struct items *items) {
    const struct store *store = items->store;
    VEC(unfinished_spans) tracks = {0};
    for (uint32_t row = 1; row <= store->tables[TABLE_SPANS].rows; row++) {
        struct lane_key key;
        span_lane(store, row, &key);
        unfinished_spans *open = vec_slot(&tracks, key.owner);
        if (open->count)
            end_unfinished(items, open, key.detail, span_get(store, SPAN_TS, row));
        if (span_get(store, SPAN_DUR, row) < 0)
            catalog_add(open, row, key.detail, latest_end(items, open, row));
    }
    vec_each (open, &tracks) {
        end_unfinished(items, open, 0, INT64_MAX);
        vec_deinit(open);
    }
    vec_deinit(&tracks);
}

void items_init(struct items *items, struct store *store, const struct time_range *range) {
    *items = (struct items){store, store_time_range(store)};
    if (range) // a complete event may end after all that has come
        items->range = (struct time_range){range->start, MAX(range->end, items->range.end)};
    bool has_unfinished = store->tables[TABLE_SPANS].columns[SPAN_DUR].min < 0;
    if (store->catalog->sources.count > 2 && (has_unfinished || store->tables[TABLE_SCHED].rows))
        find_source_ends(items);
    if (has_unfinished)
        find_unfinished_ends(items);
}

void items_deinit(struct items *items) {
    map_deinit(&items->unfinished_ends);
    vec_deinit(&items->source_ends);
}
