// store.h: a whole trace as tables of integers, for SQL and for reports that look things up.
//
// A cell that refers to a row, or to an entry of the catalog, is 0 for none. The spans of a track
// and the values of a counter are in order of time, and a span comes after its parent.
#pragma once

#include "model/stream.h"
#include "store/index.h"
#include "store/table.h"

enum span_column {
    SPAN_TS,
    SPAN_DUR, // -1 if it never ended
    SPAN_TRACK,
    SPAN_CLASS,
    SPAN_DEPTH,
    SPAN_PARENT,
    SPAN_ARG_SET,
    SPAN_THREAD, // that began it, if its track has none
    SPAN_HAS,    // span_flags
    SPAN_RESULT,
    SPAN_ID, // each of these three is a low half, and is followed by its high half
    SPAN_PARENT_ID = SPAN_ID + 2,
    SPAN_ROOT_ID = SPAN_PARENT_ID + 2,
    SPAN_RARE_COLUMNS = SPAN_ROOT_ID + 2, // from here on, few traces use them
    SPAN_THREAD_TS = SPAN_RARE_COLUMNS,
    SPAN_THREAD_DUR,
    SPAN_STACK,
    SPAN_END_STACK,
    SPAN_AWAITED, // see FIELD_AWAITED
    SPAN_CALLERS, // one more than the offset of FIELD_CALLERS among the texts; or 0
    SPAN_COLUMNS,
};

enum span_flag {
    SPAN_HAS_IDS = 1 << 0,
    SPAN_HAS_OWN_ID = 1 << 1,
    SPAN_HAS_RESULT = 1 << 2,
    SPAN_HAS_PARENT_FLOW = 1 << 3,
    SPAN_IS_INSTANT = 1 << 4,
    SPAN_WAS_COMPLETE = 1 << 5, // of an instant
    SPAN_IS_OPEN = 1 << 6,      // its end had STILL_OPEN
    SPAN_HAS_THREAD_TS = 1 << 7,
    SPAN_HAS_THREAD_DUR = 1 << 8,
};

// The arguments of a set are rows that follow each other, and its id is the first of them.
enum arg_column {
    ARG_SET,
    ARG_KEY, // in `arg_keys`
    ARG_TYPE,
    ARG_VALUE, // a word, or for a string or bytes, a text of the store
    ARG_SOURCE,
    ARG_COLUMNS
};

enum counter_column { COUNTER_TS, COUNTER_TRACK, COUNTER_VALUE, COUNTER_COLUMNS };
// The last two are the numbers of the flow events that made the link (flows.h).
enum flow_column { FLOW_OUT, FLOW_IN, FLOW_EARLIER_EVENT, FLOW_LATER_EVENT, FLOW_COLUMNS };

enum log_column {
    LOG_TS,
    LOG_THREAD,
    LOG_SEVERITY,
    LOG_TEXT,
    LOG_SOURCE,
    LOG_CLASS,
    LOG_AROUND,  // the span that was open on its track
    LOG_SPAN_ID, // and the next, the id of the span that was current, if it was recorded
    LOG_COLUMNS = LOG_SPAN_ID + 2,
};

enum sched_column {
    SCHED_TS,
    SCHED_DUR,
    SCHED_CPU,
    SCHED_THREAD,
    SCHED_PRIORITY,
    SCHED_END_STATE,
    SCHED_IS_CUT, // it has no duration, since switches are missing after it
    SCHED_COLUMNS
};

// A time in which it is known what a CPU ran, if anything. Those of one CPU are in order.
enum stretch_column { STRETCH_TS, STRETCH_END, STRETCH_TRACK, STRETCH_CPU, STRETCH_COLUMNS };

// The rows are in order of time. thread_states.h tells how they are made.
enum thread_state_column {
    THREAD_STATE_TS,
    THREAD_STATE_DUR,      // -1 if its end is not known
    THREAD_STATE_AT_LEAST, // and then, how long it is known to have lasted
    THREAD_STATE_THREAD,
    THREAD_STATE_STATE,
    THREAD_STATE_LEFT_AS,   // its switch's state, if a wakeup had undone that; so it was runnable
    THREAD_STATE_CPU_TRACK, // if it is running
    THREAD_STATE_CPU,       // likewise
    THREAD_STATE_WAKEUP,    // the wakeup_cause that began it
    THREAD_STATE_WAKER,
    THREAD_STATE_STACK,  // at which the thread left its CPU
    THREAD_STATE_REASON, // a string: what it waited for
    THREAD_STATE_WAIT,   // the wait_kind of that
    THREAD_STATE_COLUMNS
};

enum wakeup_cause { NOT_WOKEN, WOKEN_BY_THREAD, WOKEN_BY_INTERRUPT };

enum sample_column {
    SAMPLE_TS,
    SAMPLE_THREAD,
    SAMPLE_CPU,
    SAMPLE_MODE,
    SAMPLE_STACK,
    SAMPLE_NAME, // of what was counted
    SAMPLE_PERIOD,
    SAMPLE_WEIGHT,
    SAMPLE_SOURCE,
    SAMPLE_CLASS,
    SAMPLE_THREAD_NAME,
    SAMPLE_OTHERS, // how many of the other table of samples came before it
    SAMPLE_SUMMED, // its FIELD_SAMPLES; if that is not 0, it has no time
    SAMPLE_ARG_SET,
    SAMPLE_COLUMNS
};

enum heap_column {
    HEAP_TS,
    HEAP_PROCESS,
    HEAP_NAME,
    HEAP_STACK,
    HEAP_COUNT,
    HEAP_SIZE,
    HEAP_TRACK,
    HEAP_CLASS,
    HEAP_SUBTYPE,
    HEAP_IS_SUM, // so it has no time
    HEAP_ARG_SET,
    HEAP_COLUMNS
};

enum kernel_column {
    KERNEL_TS,
    KERNEL_CLASS,
    KERNEL_CPU,
    KERNEL_THREAD,
    KERNEL_ARG_SET,
    KERNEL_COLUMNS
};

enum table_number {
    TABLE_SPANS,
    TABLE_ARGS,
    TABLE_COUNTERS,
    TABLE_FLOWS,
    TABLE_LOGS,
    TABLE_SCHED,
    TABLE_CPU_STRETCHES,
    TABLE_THREAD_STATES,
    TABLE_PERF_SAMPLES,
    TABLE_STACK_SAMPLES,
    TABLE_HEAP,
    TABLE_KERNEL_EVENTS,
    TABLES
};

struct arg_key {
    uint32_t name, flat_name; // strings
};

struct store {
    struct catalog *catalog;
    const char *folder; // may be set before a load, for its spools
    struct spool cells, texts;
    struct spool flow_cells; // apart, since some flows are found by reading the other tables
    struct spool
        kept_blocks; // those of all columns, if it was restored (image.h, which walks this)
    const char *text_bytes;
    struct table tables[TABLES];
    VEC(struct arg_key) arg_keys;
    _Atomic bool args_are_wanted; // by a query that was planned on this store
    // By row, once store_link_spans has run (spans.h).
    struct scratch span_parents, log_spans;
    struct scratch sample_spans; // once store_link_samples has run (samples.h)
};

// Reads all the events, which are in nested form; NULL for none. The catalog outlives the store.
bool store_load(struct store *store, struct reader *events, struct catalog *catalog,
                struct error *err);
bool store_load_without_args(struct store *store, struct reader *events, struct catalog *catalog,
                             struct error *err);
void store_deinit(struct store *store);
// Of all its events; from 0 to 0 if there are none.
struct time_range store_time_range(const struct store *store);
// The selection's bounds, resolved by that.
struct time_window store_window(const struct store *store, const struct selection *selection);

static inline int64_t store_get(const struct store *store, enum table_number table, unsigned column,
                                uint32_t row) {
    return table_get(&store->tables[table], column, row);
}

static inline int64_t span_get(const struct store *store, enum span_column column, uint32_t row) {
    return store_get(store, TABLE_SPANS, column, row);
}

static inline bool span_is_open(const struct store *store, uint32_t row) {
    return span_get(store, SPAN_HAS, row) & SPAN_IS_OPEN;
}

static inline int64_t thread_state_get(const struct store *store, enum thread_state_column column,
                                       uint32_t row) {
    return store_get(store, TABLE_THREAD_STATES, column, row);
}

// Up to when the state is known.
static inline int64_t thread_state_end(const struct store *store, uint32_t row) {
    int64_t dur = thread_state_get(store, THREAD_STATE_DUR, row);
    return add_clamped(thread_state_get(store, THREAD_STATE_TS, row),
                       dur < 0 ? thread_state_get(store, THREAD_STATE_AT_LEAST, row) : dur);
}

static inline int64_t store_sample_count(const struct store *store) {
    return (int64_t)store->tables[TABLE_PERF_SAMPLES].rows +
           store->tables[TABLE_STACK_SAMPLES].rows;
}

// The id whose low half is in `column`.
static inline struct trace_id store_get_id(const struct store *store, enum table_number table,
                                           unsigned column, uint32_t row) {
    return (struct trace_id){store_get(store, table, column, row),
                             store_get(store, table, column + 1, row)};
}

// These two take one of the three columns of ids.
static inline enum span_flag span_id_flag(enum span_column column) {
    return column == SPAN_ID ? SPAN_HAS_OWN_ID : SPAN_HAS_IDS;
}

static inline bool span_has_id(const struct store *store, enum span_column column, uint32_t row) {
    return span_get(store, SPAN_HAS, row) & span_id_flag(column);
}

// Texts are not interned. Each is its size and then its bytes.
static inline struct text store_text(const struct store *store, int64_t offset) {
    const char *at = store->text_bytes + offset;
    return (struct text){at + sizeof(uint32_t), load_le32(at)};
}
