#include "sql/derived_tables.h"

#include <pthread.h>

#include "sql/tokens.h"

static const struct track *track_at(const struct store *store, uint32_t id) {
    return &store->catalog->tracks.at[id];
}

static const struct thread *thread_at(const struct store *store, uint32_t id) {
    return &store->catalog->threads.at[id];
}

static const struct process *process_at(const struct store *store, uint32_t id) {
    return &store->catalog->processes.at[id];
}

#define KEY(function, expression)                                                                  \
    static int64_t function(const struct store *s, uint32_t row) {                                 \
        return expression;                                                                         \
    }
#define HAS_ROW(function, expression)                                                              \
    static bool function(const struct store *s, uint32_t row) {                                    \
        return expression;                                                                         \
    }

// Spans.

// Of the names and categories from the span outward. It is 0 only for no span.
static int64_t stack_id(const struct store *store, uint32_t span) {
    const struct catalog *catalog = store->catalog;
    uint64_t hash = 0;
    for (; span; span = span_get(store, SPAN_PARENT, span)) {
        const struct event_class *class = &catalog->classes.at[span_get(store, SPAN_CLASS, span)];
        hash = hash_word(hash + hash_text(catalog_text(catalog, class->name)));
        hash = hash_word(hash + hash_text(catalog_text(catalog, class->category))) ?: 1;
    }
    return (int64_t)hash;
}

// clang-format off
KEY(span_track_name,   track_at(s, span_get(s, SPAN_TRACK, row))->name)
KEY(span_utid,         track_at(s, span_get(s, SPAN_TRACK, row))->thread)
KEY(span_upid,         catalog_track_process(s->catalog, span_get(s, SPAN_TRACK, row)))
KEY(span_tid,          thread_at(s, span_utid(s, row))->tid)
KEY(span_thread_name,  thread_at(s, span_utid(s, row))->name)
KEY(span_pid,          process_at(s, span_upid(s, row))->pid)
KEY(span_process_name, process_at(s, span_upid(s, row))->name)
KEY(parent_stack_id,   stack_id(s, span_get(s, SPAN_PARENT, row)))
HAS_ROW(is_of_thread,  span_utid(s, row))
HAS_ROW(is_of_process, !span_utid(s, row) && span_upid(s, row))
HAS_ROW(is_of_either,  span_utid(s, row) || span_upid(s, row))
HAS_ROW(is_state,      track_at(s, span_get(s, SPAN_TRACK, row))->has_states)
HAS_ROW(is_instant,    span_get(s, SPAN_DUR, row) == 0)
// clang-format on

static struct sql_value if_of_thread(struct sql_cell cell) {
    return span_utid(cell.store, cell.row) ? sql_integer(cell.key) : SQL_NULL;
}

static struct sql_value if_in_process(struct sql_cell cell) {
    return span_upid(cell.store, cell.row) ? sql_integer(cell.key) : SQL_NULL;
}

static struct sql_value is_main_thread(struct sql_cell cell) {
    cell.key = cell.key == span_pid(cell.store, cell.row);
    return if_in_process(cell);
}

// Scheduling.

// clang-format off
KEY(sched_utid,         store_get(s, TABLE_SCHED, SCHED_THREAD, row))
KEY(sched_thread_name,  thread_at(s, sched_utid(s, row))->name)
KEY(sched_upid,         thread_at(s, sched_utid(s, row))->process)
KEY(sched_process_name, process_at(s, sched_upid(s, row))->name)
KEY(sched_end,          add_clamped(store_get(s, TABLE_SCHED, SCHED_TS, row),
                                    store_get(s, TABLE_SCHED, SCHED_DUR, row)))
// clang-format on

// Counters and tracks.

static int64_t track_machine(const struct store *store, uint32_t row) {
    const struct track *track = track_at(store, row);
    if (track->thread)
        return thread_at(store, track->thread)->machine;
    return track->process ? process_at(store, track->process)->machine : track->machine;
}

// clang-format off
KEY(counter_name, track_at(s, store_get(s, TABLE_COUNTERS, COUNTER_TRACK, row))->name)
KEY(counter_unit, track_at(s, store_get(s, TABLE_COUNTERS, COUNTER_TRACK, row))->unit)
KEY(track_utid,   track_at(s, row)->thread)
KEY(track_upid,   track_at(s, row)->process)
KEY(track_parent, track_at(s, row)->parent)
KEY(track_unit,   track_at(s, row)->unit)
KEY(track_cpu,    (int64_t)track_at(s, row)->instance)
HAS_ROW(has_states,         track_at(s, row)->has_states)
HAS_ROW(is_of_cpu,          track_at(s, row)->kind == TRACK_SPANS && track_at(s, row)->is_of_cpu)
HAS_ROW(counts_for_thread,  track_at(s, row)->kind == TRACK_COUNTER && track_utid(s, row))
HAS_ROW(counts_for_process, track_at(s, row)->kind == TRACK_COUNTER && !track_utid(s, row) &&
                            track_upid(s, row))

#define MADE(name, type, from, get, ...) {name, type, .stored = (from), .key = (get), __VA_ARGS__}

static const struct sql_column OF_SPANS[] = {
    MADE("track_name",      SQL_NAME,          SPAN_TRACK, span_track_name),
    MADE("thread_name",     SQL_NAME,          SPAN_TRACK, span_thread_name),
    MADE("utid",            SQL_REFERENCE,     SPAN_TRACK, span_utid),
    MADE("tid",             SQL_INTEGER,       SPAN_TRACK, span_tid, .value = if_of_thread),
    MADE("is_main_thread",  SQL_OTHER_INTEGER, SPAN_TRACK, span_tid, .value = is_main_thread),
    MADE("process_name",    SQL_NAME,          SPAN_TRACK, span_process_name),
    MADE("upid",            SQL_REFERENCE,     SPAN_TRACK, span_upid),
    MADE("pid",             SQL_INTEGER,       SPAN_TRACK, span_pid, .value = if_in_process),
    MADE("stack_id",        SQL_INTEGER,       NOT_STORED, stack_id),
    MADE("parent_stack_id", SQL_INTEGER,       NOT_STORED, parent_stack_id),
    {0},
}, OF_SCHED[] = {
    MADE("thread_name",  SQL_NAME,      SCHED_THREAD, sched_thread_name),
    MADE("upid",         SQL_REFERENCE, SCHED_THREAD, sched_upid),
    MADE("process_name", SQL_NAME,      SCHED_THREAD, sched_process_name),
    MADE("ts_end",       SQL_INTEGER,   NOT_STORED,   sched_end),
    {0},
}, OF_COUNTERS[] = {
    MADE("name", SQL_NAME, COUNTER_TRACK, counter_name),
    MADE("unit", SQL_NAME, COUNTER_TRACK, counter_unit),
    {0},
}, OF_TRACKS[] = {
    MADE("utid",      SQL_INTEGER,   NOT_STORED, track_utid),
    MADE("upid",      SQL_INTEGER,   NOT_STORED, track_upid),
    MADE("parent_id", SQL_REFERENCE, NOT_STORED, track_parent),
    MADE("unit",      SQL_NAME,      NOT_STORED, track_unit),
    MADE("cpu",       SQL_INTEGER,   NOT_STORED, track_cpu),
    MADE("machine_id", SQL_INTEGER,  NOT_STORED, track_machine),
    {0},
};

// weft's numbers of CPUs differ from machine to machine, so each is its own `ucpu`.
static const struct recipe {
    const char *name, *base;
    const struct sql_column *further;
    const char *columns; // of the base or of `further`; * is all of the base's, and a=b renames b
    bool (*has_row)(const struct store *store, uint32_t row); // NULL: as the base
} RECIPES[] = {
    {"thread_slice", "slice", OF_SPANS,
     "id ts dur category name track_id track_name thread_name utid tid is_main_thread process_name "
     "upid pid depth parent_id arg_set_id thread_ts thread_dur", is_of_thread},
    {"process_slice", "slice", OF_SPANS,
     "id ts dur category name track_id track_name process_name upid pid depth parent_id arg_set_id "
     "thread_ts thread_dur", is_of_process},
    {"thread_or_process_slice", "slice", OF_SPANS,
     "id ts dur category name track_id track_name thread_name utid tid process_name upid pid depth "
     "parent_id arg_set_id", is_of_either},
    {"slice_with_stack_id", "slice", OF_SPANS,
     "id ts dur track_id category name depth parent_id arg_set_id thread_ts thread_dur stack_id "
     "parent_stack_id"},
    {"slices",  "slice", OF_SPANS, "* cat=category slice_id=id"},
    {"instant", "slice", OF_SPANS, "ts track_id name arg_set_id", is_instant},
    {"state",   "slice", OF_SPANS, "id ts dur track_id category value=name arg_set_id", is_state},
    {"state_track", "track", OF_TRACKS, "id name parent_id machine_id", has_states},
    {"cpu_track",   "track", OF_TRACKS, "id name parent_id machine_id cpu", is_of_cpu},
    {"sched_slice", "sched", OF_SCHED, "id ts dur cpu utid end_state priority ucpu=cpu"},
    {"sched_with_thread_process", "sched", OF_SCHED,
     "id ts dur utid thread_name upid process_name cpu end_state priority"},
    {"counters", "counter", OF_COUNTERS, "id ts track_id value name unit"},
    {"thread_counter_track",  "counter_track", OF_TRACKS, "id name parent_id machine_id unit utid", counts_for_thread},
    {"process_counter_track", "counter_track", OF_TRACKS, "id name parent_id machine_id unit upid", counts_for_process},
    {WIDE_PREFIX "slice",             "slice",             OF_SPANS,  "* cat=category slice_id=id"},
    {WIDE_PREFIX "sched",             "sched",             OF_SCHED,  "* ucpu=cpu ts_end"},
    {WIDE_PREFIX "thread_state",      "thread_state",      NULL,      "* ucpu=cpu"},
    {WIDE_PREFIX "ftrace_event",      "ftrace_event",      NULL,      "* ucpu=cpu"},
    {WIDE_PREFIX "track",             "track",             OF_TRACKS, "* machine_id"},
    {WIDE_PREFIX "thread_track",      "thread_track",      OF_TRACKS, "* machine_id parent_id"},
    {WIDE_PREFIX "process_track",     "process_track",     OF_TRACKS, "* machine_id parent_id"},
    {WIDE_PREFIX "counter_track",     "counter_track",     OF_TRACKS, "* machine_id parent_id"},
    {WIDE_PREFIX "cpu_counter_track", "cpu_counter_track", OF_TRACKS, "* machine_id parent_id unit"},
};
// clang-format on

static struct derived_table derived[COUNT_OF(RECIPES) + 1];

const struct sql_column *column_named(const struct sql_column *columns, struct text name) {
    for (; columns->name; columns++)
        if (token_is(name, columns->name))
            return columns;
    return NULL;
}

static void derive(struct derived_table *made, const struct recipe *recipe) {
    const struct sql_table *base = EVENT_TABLES;
    while (strcmp(base->name, recipe->base) != 0)
        base = sql_next_table(base);
    *made = (struct derived_table){*base, base};
    struct sql_table *table = &made->table;
    table->name = recipe->name;
    table->has_row = recipe->has_row ?: base->has_row;
    struct sql_column *next = table->columns;
    made->names = format_string("%s", recipe->columns);
    for (char *rest = made->names, *item; (item = strsep(&rest, " "));) {
        const char *name = strsep(&item, "=");
        struct text from = text_of(item ?: name);
        if (text_is(from, "*")) {
            while (next->name)
                next++;
        } else {
            *next = *(column_named(base->columns, from) ?: column_named(recipe->further, from));
            next++->name = name;
        }
    }
    *next = (struct sql_column){0};
    if (base->track)
        table->track =
            (int)(column_named(table->columns, text_of(base->columns[base->track].name)) -
                  table->columns);
}

static void derive_all(void) {
    for (size_t i = 0; i < COUNT_OF(RECIPES); i++)
        derive(&derived[i], &RECIPES[i]);
}

const struct derived_table *derived_tables(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, derive_all);
    return derived;
}
