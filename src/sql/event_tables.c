// The tables whose rows are events.
#include "model/ids.h"
#include "model/names.h"
#include "sql/schema.h"
#include "store/samples.h"
#include "store/spans.h"

// Spans.

static const struct event_class *class_of(const struct store *store, uint32_t span) {
    return &store->catalog->classes.at[span_get(store, SPAN_CLASS, span)];
}

static int64_t slice_name(const struct store *store, uint32_t row) {
    return class_of(store, row)->name;
}

static int64_t slice_category(const struct store *store, uint32_t row) {
    return class_of(store, row)->category;
}

static int64_t slice_file(const struct store *store, uint32_t row) {
    return class_of(store, row)->file;
}

static int64_t slice_line(const struct store *store, uint32_t row) {
    return class_of(store, row)->line;
}

static int64_t parent_span(const struct store *store, uint32_t row) {
    return span_parent(store, row);
}

static int64_t own_id_key(const struct store *store, uint32_t row) {
    return trace_id_key(store_get_id(store, TABLE_SPANS, SPAN_ID, row));
}

static int64_t parent_id_key(const struct store *store, uint32_t row) {
    return trace_id_key(store_get_id(store, TABLE_SPANS, SPAN_PARENT_ID, row));
}

static int64_t root_id_key(const struct store *store, uint32_t row) {
    return trace_id_key(store_get_id(store, TABLE_SPANS, SPAN_ROOT_ID, row));
}

static struct sql_value id_value(struct sql_cell cell, enum span_column column) {
    if (!span_has_id(cell.store, column, cell.row))
        return SQL_NULL;
    struct trace_id id = store_get_id(cell.store, TABLE_SPANS, column, cell.row);
    if (id.high == 0)
        return sql_integer((int64_t)id.low);
    trace_id_format(cell.scratch, id);
    return sql_text(buffer_text(cell.scratch));
}

static struct sql_value own_id(struct sql_cell cell) {
    return id_value(cell, SPAN_ID);
}

static struct sql_value parent_id(struct sql_cell cell) {
    return id_value(cell, SPAN_PARENT_ID);
}

static struct sql_value root_id(struct sql_cell cell) {
    return id_value(cell, SPAN_ROOT_ID);
}

static struct sql_value integer_if(struct sql_cell cell, enum span_flag flag) {
    return span_get(cell.store, SPAN_HAS, cell.row) & flag ? sql_integer(cell.key) : SQL_NULL;
}

static struct sql_value slice_result(struct sql_cell cell) {
    return integer_if(cell, SPAN_HAS_RESULT);
}

static struct sql_value thread_ts(struct sql_cell cell) {
    return integer_if(cell, SPAN_HAS_THREAD_TS);
}

static struct sql_value thread_dur(struct sql_cell cell) {
    return integer_if(cell, SPAN_HAS_THREAD_DUR);
}

// Arguments.

static enum value_type arg_type(const struct store *store, uint32_t row) {
    return store_get(store, TABLE_ARGS, ARG_TYPE, row);
}

static int64_t arg_key(const struct store *store, uint32_t row) {
    return store->arg_keys.at[store_get(store, TABLE_ARGS, ARG_KEY, row)].name;
}

static int64_t arg_flat_key(const struct store *store, uint32_t row) {
    return store->arg_keys.at[store_get(store, TABLE_ARGS, ARG_KEY, row)].flat_name;
}

static struct sql_value int_value(struct sql_cell cell) {
    enum value_type type = arg_type(cell.store, cell.row);
    return type >= TYPE_INT && type <= TYPE_BOOL ? sql_integer(cell.key) : SQL_NULL;
}

static struct sql_value real(struct sql_cell cell) {
    return sql_real(real_from_bits(cell.key));
}

static struct sql_value real_value(struct sql_cell cell) {
    return arg_type(cell.store, cell.row) == TYPE_REAL ? real(cell) : SQL_NULL;
}

// Bytes are written in hex, into `hex`. Gives no text at all for other types.
static struct text arg_text(const struct store *store, uint32_t row, struct buffer *hex) {
    enum value_type type = arg_type(store, row);
    if (type != TYPE_STRING && type != TYPE_BYTES)
        return (struct text){0};
    struct text text = store_text(store, store_get(store, TABLE_ARGS, ARG_VALUE, row));
    if (type == TYPE_STRING)
        return text;
    buffer_add_hex(hex, text, 0);
    return buffer_text(hex);
}

static int64_t string_key(const struct store *store, uint32_t row) {
    SCOPED(buffer_deinit) struct buffer hex = {0};
    struct text text = arg_text(store, row, &hex);
    return text.at ? text_key(text) : 0;
}

static struct sql_value string_value(struct sql_cell cell) {
    struct text text = arg_text(cell.store, cell.row, cell.scratch);
    return text.at ? sql_text(text) : SQL_NULL;
}

struct sql_value arg_value(const struct store *store, uint32_t row, struct buffer *scratch) {
    struct sql_cell cell = {store, row, store_get(store, TABLE_ARGS, ARG_VALUE, row), scratch};
    enum value_type type = arg_type(store, row);
    return (type < TYPE_REAL ? int_value : type == TYPE_REAL ? real : string_value)(cell);
}

static struct sql_value value_type(struct sql_cell cell) {
    return sql_label(value_type_name(cell.key));
}

static struct sql_value display_value(struct sql_cell cell) {
    enum value_type type = arg_type(cell.store, cell.row);
    if (type < TYPE_INT || type > TYPE_REAL)
        return string_value(cell);
    word_value_format(cell.scratch, type, cell.key);
    return sql_text(buffer_text(cell.scratch));
}

// The rest.

static int64_t log_slice(const struct store *store, uint32_t row) {
    return log_span(store, row);
}

#define LOG_CLASS_KEY(member)                                                                      \
    static int64_t log_##member(const struct store *store, uint32_t row) {                         \
        return store->catalog->classes.at[store_get(store, TABLE_LOGS, LOG_CLASS, row)].member;    \
    }
LOG_CLASS_KEY(category)
LOG_CLASS_KEY(name)
LOG_CLASS_KEY(file)
LOG_CLASS_KEY(line)

static struct text log_text(const struct store *store, uint32_t row) {
    return store_text(store, store_get(store, TABLE_LOGS, LOG_TEXT, row));
}

static int64_t message_key(const struct store *store, uint32_t row) {
    return text_key(log_text(store, row));
}

static struct sql_value message(struct sql_cell cell) {
    return sql_text(log_text(cell.store, cell.row));
}

static struct sql_value log_level(struct sql_cell cell) {
    return sql_label(log_level_name(cell.key));
}

static struct sql_value state_name(struct sql_cell cell) {
    return sql_label(thread_state_name(cell.key));
}

// Perfetto ignores a wakeup that comes before the switch that it undoes, and so do these columns.
static int64_t is_woken_early(const struct store *store, uint32_t row) {
    return thread_state_get(store, THREAD_STATE_LEFT_AS, row) != STATE_UNKNOWN;
}

static struct sql_value reported_state(struct sql_cell cell) {
    return sql_label(thread_state_name(thread_state_get(cell.store, THREAD_STATE_LEFT_AS, cell.row)
                                           ?: cell.key));
}

static int64_t reported_waker(const struct store *store, uint32_t row) {
    return is_woken_early(store, row) ? 0 : thread_state_get(store, THREAD_STATE_WAKER, row);
}

static struct sql_value running_cpu(struct sql_cell cell) {
    bool is_running = thread_state_get(cell.store, THREAD_STATE_CPU_TRACK, cell.row);
    return is_running && cell.key != NO_CPU ? sql_integer(cell.key) : SQL_NULL;
}

static struct sql_value irq_context(struct sql_cell cell) {
    return cell.key == NOT_WOKEN || is_woken_early(cell.store, cell.row)
               ? SQL_NULL
               : sql_integer(cell.key == WOKEN_BY_INTERRUPT);
}

static struct sql_value io_wait(struct sql_cell cell) {
    return cell.key == WAIT_ON_OBJECT ? SQL_NULL : sql_integer(cell.key == WAIT_FOR_IO);
}

static int64_t wait_reason(const struct store *store, uint32_t row, bool is_object) {
    bool has_object = thread_state_get(store, THREAD_STATE_WAIT, row) == WAIT_ON_OBJECT;
    return has_object == is_object ? thread_state_get(store, THREAD_STATE_REASON, row) : 0;
}

static int64_t blocked_function(const struct store *store, uint32_t row) {
    return wait_reason(store, row, false);
}

static int64_t blocked_on(const struct store *store, uint32_t row) {
    return wait_reason(store, row, true);
}

static struct sql_value perf_sample_ts(struct sql_cell cell) {
    bool is_sum = store_get(cell.store, TABLE_PERF_SAMPLES, SAMPLE_SUMMED, cell.row);
    return is_sum ? SQL_NULL : sql_integer(cell.key);
}

static struct sql_value heap_ts(struct sql_cell cell) {
    bool is_sum = store_get(cell.store, TABLE_HEAP, HEAP_IS_SUM, cell.row);
    return is_sum ? SQL_NULL : sql_integer(cell.key);
}

static struct sql_value sample_count(struct sql_cell cell) {
    return sql_integer(cell.key ?: 1);
}

static struct sql_value sample_cpu(struct sql_cell cell) {
    return cell.key == NO_CPU ? SQL_NULL : sql_integer(cell.key);
}

static int64_t perf_sample_slice(const struct store *store, uint32_t row) {
    return sample_span(store, TABLE_PERF_SAMPLES, row);
}

static int64_t stack_sample_slice(const struct store *store, uint32_t row) {
    return sample_span(store, TABLE_STACK_SAMPLES, row);
}

static struct sql_value cpu_mode(struct sql_cell cell) {
    return sql_label(cpu_mode_name(cell.key));
}

static int64_t kernel_event_name(const struct store *store, uint32_t row) {
    return store->catalog->classes.at[store_get(store, TABLE_KERNEL_EVENTS, KERNEL_CLASS, row)]
        .name;
}

// Sources.

// Defines the key of a table's `source_id`. The expression may use `catalog`, and the row's `cell`.
#define SOURCE_KEY(function, table, column, expression)                                            \
    static int64_t function(const struct store *store, uint32_t row) {                             \
        __attribute__((unused)) const struct catalog *catalog = store->catalog;                    \
        int64_t cell = store_get(store, table, column, row);                                       \
        return source_key(store, expression);                                                      \
    }

// clang-format off
SOURCE_KEY(slice_source, TABLE_SPANS, SPAN_TRACK, catalog->tracks.at[cell].source)
SOURCE_KEY(arg_source, TABLE_ARGS, ARG_SOURCE, cell)
SOURCE_KEY(counter_source, TABLE_COUNTERS, COUNTER_TRACK, catalog->tracks.at[cell].source)
SOURCE_KEY(flow_source, TABLE_FLOWS, FLOW_OUT,
           catalog->tracks.at[span_get(store, SPAN_TRACK, cell)].source)
SOURCE_KEY(log_source, TABLE_LOGS, LOG_SOURCE, cell)
SOURCE_KEY(sched_source, TABLE_SCHED, SCHED_THREAD, catalog->threads.at[cell].source)
SOURCE_KEY(state_source, TABLE_THREAD_STATES, THREAD_STATE_THREAD, catalog->threads.at[cell].source)
SOURCE_KEY(perf_sample_source, TABLE_PERF_SAMPLES, SAMPLE_SOURCE, cell)
SOURCE_KEY(stack_sample_source, TABLE_STACK_SAMPLES, SAMPLE_SOURCE, cell)
SOURCE_KEY(heap_source, TABLE_HEAP, HEAP_TRACK,
           catalog->processes.at[catalog->tracks.at[cell].process].source ?: catalog->tracks.at[cell].source)
SOURCE_KEY(kernel_source, TABLE_KERNEL_EVENTS, KERNEL_THREAD, catalog->threads.at[cell].source)

#define ID {"id", SQL_ROW_ID, .stored = NOT_STORED}
#define SOURCE(column, get) {"source_id", SQL_NAME, .stored = (column), .key = (get)}
#define MADE_OF_ID(column) .made_of = (1 << SPAN_HAS | 3 << (column))

const struct sql_table EVENT_TABLES[] = {
    {"slice", TABLE_SPANS, .track = 3, .columns = {
        ID,
        {"ts",              SQL_INTEGER,   .stored = SPAN_TS},
        {"dur",             SQL_INTEGER,   .stored = SPAN_DUR},
        {"track_id",        SQL_INTEGER,   .stored = SPAN_TRACK},
        {"category",        SQL_NAME,      .stored = SPAN_CLASS, .key = slice_category},
        {"name",            SQL_NAME,      .stored = SPAN_CLASS, .key = slice_name},
        {"depth",           SQL_INTEGER,   .stored = SPAN_DEPTH},
        {"parent_id",       SQL_REFERENCE, .stored = SPAN_PARENT},
        {"arg_set_id",      SQL_REFERENCE, .stored = SPAN_ARG_SET, .needs = NEEDS_ARGS},
        {"trace_id",        SQL_TRACE_ID,  .stored = NOT_STORED, .key = own_id_key,
                                           .value = own_id, MADE_OF_ID(SPAN_ID)},
        {"parent_trace_id", SQL_TRACE_ID,  .stored = NOT_STORED, .key = parent_id_key,
                                           .value = parent_id, MADE_OF_ID(SPAN_PARENT_ID)},
        {"root_trace_id",   SQL_TRACE_ID,  .stored = NOT_STORED, .key = root_id_key,
                                           .value = root_id, MADE_OF_ID(SPAN_ROOT_ID)},
        {"parent_span",     SQL_REFERENCE, .stored = NOT_STORED, .key = parent_span,
                                           .needs = NEEDS_LINKS},
        {"result",          SQL_INTEGER,   .stored = SPAN_RESULT, .value = slice_result,
                                           .made_of = 1 << SPAN_HAS},
        {"source_file",     SQL_NAME,      .stored = SPAN_CLASS, .key = slice_file},
        {"line_number",     SQL_REFERENCE, .stored = SPAN_CLASS, .key = slice_line},
        SOURCE(SPAN_TRACK, slice_source),
        {"thread_ts",       SQL_INTEGER,   .stored = SPAN_THREAD_TS, .value = thread_ts,
                                           .needs = NEEDS_ARGS, .made_of = 1 << SPAN_HAS},
        {"thread_dur",      SQL_INTEGER,   .stored = SPAN_THREAD_DUR, .value = thread_dur,
                                           .needs = NEEDS_ARGS, .made_of = 1 << SPAN_HAS},
        {"begin_callsite_id", SQL_REFERENCE, .stored = SPAN_STACK},
        {"end_callsite_id",   SQL_REFERENCE, .stored = SPAN_END_STACK},
    }},
    {"args", TABLE_ARGS, .needs = NEEDS_ARGS, .columns = {
        ID,
        {"arg_set_id",    SQL_INTEGER,    .stored = ARG_SET},
        {"flat_key",      SQL_STRING,     .stored = ARG_KEY, .key = arg_flat_key},
        {"key",           SQL_STRING,     .stored = ARG_KEY, .key = arg_key},
        {"int_value",     SQL_INTEGER,    .stored = ARG_VALUE, .value = int_value,
                                          .made_of = 1 << ARG_TYPE},
        {"string_value",  SQL_TEXT,       .stored = NOT_STORED, .key = string_key,
                                          .value = string_value,
                                          .made_of = 1 << ARG_TYPE | 1 << ARG_VALUE},
        {"real_value",    SQL_OTHER_REAL, .stored = ARG_VALUE, .value = real_value,
                                          .made_of = 1 << ARG_TYPE},
        {"value_type",    SQL_OTHER_TEXT, .stored = ARG_TYPE, .value = value_type},
        {"display_value", SQL_OTHER_TEXT, .stored = ARG_VALUE, .value = display_value,
                                          .made_of = 1 << ARG_TYPE},
        SOURCE(ARG_SOURCE, arg_source),
    }},
    {"counter", TABLE_COUNTERS, .track = 2, .columns = {
        ID,
        {"ts",       SQL_INTEGER,    .stored = COUNTER_TS},
        {"track_id", SQL_INTEGER,    .stored = COUNTER_TRACK},
        {"value",    SQL_OTHER_REAL, .stored = COUNTER_VALUE, .value = real},
        SOURCE(COUNTER_TRACK, counter_source),
    }},
    {"flow", TABLE_FLOWS, .columns = {
        ID,
        {"slice_out", SQL_INTEGER, .stored = FLOW_OUT},
        {"slice_in",  SQL_INTEGER, .stored = FLOW_IN},
        SOURCE(FLOW_OUT, flow_source),
    }},
    {"log", TABLE_LOGS, .columns = {
        ID,
        {"ts",       SQL_INTEGER,    .stored = LOG_TS},
        {"utid",     SQL_REFERENCE,  .stored = LOG_THREAD},
        {"level",    SQL_OTHER_TEXT, .stored = LOG_SEVERITY, .value = log_level},
        {"message",  SQL_TEXT,       .stored = NOT_STORED, .key = message_key, .value = message},
        {"slice_id", SQL_REFERENCE,  .stored = NOT_STORED, .key = log_slice,
                                     .needs = NEEDS_LINKS},
        SOURCE(LOG_SOURCE, log_source),
        {"tag",      SQL_NAME,       .stored = LOG_CLASS, .key = log_category},
        {"origin",   SQL_NAME,       .stored = LOG_CLASS, .key = log_name},
        {"file",     SQL_NAME,       .stored = LOG_CLASS, .key = log_file},
        {"line",     SQL_REFERENCE,  .stored = LOG_CLASS, .key = log_line},
    }},
    {"sched", TABLE_SCHED, .columns = {
        ID,
        {"ts",        SQL_INTEGER,    .stored = SCHED_TS},
        {"dur",       SQL_INTEGER,    .stored = SCHED_DUR},
        {"cpu",       SQL_INTEGER,    .stored = SCHED_CPU},
        {"utid",      SQL_INTEGER,    .stored = SCHED_THREAD},
        {"end_state", SQL_OTHER_TEXT, .stored = SCHED_END_STATE, .value = state_name},
        {"priority",  SQL_INTEGER,    .stored = SCHED_PRIORITY},
        SOURCE(SCHED_THREAD, sched_source),
    }},
    {"thread_state", TABLE_THREAD_STATES, .track = 3, .columns = {
        ID,
        {"ts",               SQL_INTEGER,       .stored = THREAD_STATE_TS},
        {"dur",              SQL_INTEGER,       .stored = THREAD_STATE_DUR},
        {"utid",             SQL_INTEGER,       .stored = THREAD_STATE_THREAD},
        {"state",            SQL_OTHER_TEXT,    .stored = THREAD_STATE_STATE, .value = reported_state,
                                                .made_of = 1 << THREAD_STATE_LEFT_AS},
        {"cpu",              SQL_INTEGER,       .stored = THREAD_STATE_CPU, .value = running_cpu,
                                                .made_of = 1 << THREAD_STATE_CPU_TRACK},
        {"waker_utid",       SQL_REFERENCE,     .stored = THREAD_STATE_WAKER, .key = reported_waker,
                                                .made_of = 1 << THREAD_STATE_LEFT_AS},
        {"irq_context",      SQL_OTHER_INTEGER, .stored = THREAD_STATE_WAKEUP, .value = irq_context,
                                                .made_of = 1 << THREAD_STATE_LEFT_AS},
        {"woken_early",      SQL_INTEGER,       .stored = THREAD_STATE_LEFT_AS, .key = is_woken_early},
        {"io_wait",          SQL_OTHER_INTEGER, .stored = THREAD_STATE_WAIT, .value = io_wait},
        {"blocked_function", SQL_NAME,          .stored = NOT_STORED, .key = blocked_function},
        {"blocked_on",       SQL_NAME,          .stored = NOT_STORED, .key = blocked_on},
        {"callsite_id",      SQL_REFERENCE,     .stored = THREAD_STATE_STACK},
        SOURCE(THREAD_STATE_THREAD, state_source),
    }},
    {"ftrace_event", TABLE_KERNEL_EVENTS, .columns = {
        ID,
        {"ts",         SQL_INTEGER,   .stored = KERNEL_TS},
        {"name",       SQL_NAME,      .stored = KERNEL_CLASS, .key = kernel_event_name},
        {"cpu",        SQL_INTEGER,   .stored = KERNEL_CPU, .value = sample_cpu},
        {"utid",       SQL_REFERENCE, .stored = KERNEL_THREAD},
        {"arg_set_id", SQL_REFERENCE, .stored = KERNEL_ARG_SET, .needs = NEEDS_ARGS},
        SOURCE(KERNEL_THREAD, kernel_source),
    }},
    {"perf_sample", TABLE_PERF_SAMPLES, .columns = {
        ID,
        {"ts",          SQL_INTEGER,    .stored = SAMPLE_TS, .value = perf_sample_ts,
                                        .made_of = 1 << SAMPLE_SUMMED},
        {"utid",        SQL_REFERENCE,  .stored = SAMPLE_THREAD},
        {"cpu",         SQL_INTEGER,    .stored = SAMPLE_CPU, .value = sample_cpu},
        {"cpu_mode",    SQL_OTHER_TEXT, .stored = SAMPLE_MODE, .value = cpu_mode},
        {"callsite_id", SQL_REFERENCE,  .stored = SAMPLE_STACK},
        {"event",       SQL_NAME,       .stored = SAMPLE_NAME},
        {"period",      SQL_REFERENCE,  .stored = SAMPLE_PERIOD},
        {"weight",      SQL_REFERENCE,  .stored = SAMPLE_WEIGHT},
        {"slice_id",    SQL_REFERENCE,  .stored = NOT_STORED, .key = perf_sample_slice,
                                        .needs = NEEDS_SAMPLE_LINKS},
        SOURCE(SAMPLE_SOURCE, perf_sample_source),
        // Not `count` and `arg_set_id`, which would hide a query's alias, and clash in a join.
        {"multiplicity", SQL_OTHER_INTEGER, .stored = SAMPLE_SUMMED, .value = sample_count},
        {"label_set_id", SQL_REFERENCE, .stored = SAMPLE_ARG_SET, .needs = NEEDS_ARGS},
    }},
    {"cpu_profile_stack_sample", TABLE_STACK_SAMPLES, .columns = {
        ID,
        {"ts",          SQL_INTEGER,   .stored = SAMPLE_TS},
        {"utid",        SQL_REFERENCE, .stored = SAMPLE_THREAD},
        {"callsite_id", SQL_REFERENCE, .stored = SAMPLE_STACK},
        {"slice_id",    SQL_REFERENCE, .stored = NOT_STORED, .key = stack_sample_slice,
                                       .needs = NEEDS_SAMPLE_LINKS},
        SOURCE(SAMPLE_SOURCE, stack_sample_source),
    }},
    {"heap_profile_allocation", TABLE_HEAP, .columns = {
        ID,
        {"ts",          SQL_INTEGER,   .stored = HEAP_TS, .value = heap_ts,
                                       .made_of = 1 << HEAP_IS_SUM},
        {"upid",        SQL_REFERENCE, .stored = HEAP_PROCESS},
        {"heap_name",   SQL_NAME,      .stored = HEAP_NAME},
        {"callsite_id", SQL_REFERENCE, .stored = HEAP_STACK},
        {"count",       SQL_INTEGER,   .stored = HEAP_COUNT},
        {"size",        SQL_INTEGER,   .stored = HEAP_SIZE},
        SOURCE(HEAP_TRACK, heap_source),
        {"label_set_id", SQL_REFERENCE, .stored = HEAP_ARG_SET, .needs = NEEDS_ARGS},
    }},
    {0},
};
// clang-format on
