// The tables whose rows are events.
#include "model/names.h"
#include "sql/schema.h"
#include "store/samples.h"
#include "store/spans.h"

void result_text(sqlite3_context *context, struct text lasting) {
    sqlite3_result_text64(context, lasting.at, lasting.size, SQLITE_STATIC, SQLITE_UTF8);
}

void result_buffer(sqlite3_context *context, struct buffer *buffer) {
    char *text = buffer_string(buffer);
    sqlite3_result_text64(context, text, buffer->count, free, SQLITE_UTF8);
    *buffer = (struct buffer){0};
}

void result_label(sqlite3_context *context, const char *constant) {
    if (*constant)
        result_text(context, text_of(constant));
}

// Slices.

static const struct event_class *class_of(const struct store *store, uint32_t slice) {
    return &store->catalog->classes.at[slice_get(store, SLICE_CLASS, slice)];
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
    return slice_parent_span(store, row);
}

static int64_t own_id_key(const struct store *store, uint32_t row) {
    return trace_id_key(store_get_id(store, TABLE_SLICES, SLICE_ID, row));
}

static int64_t parent_id_key(const struct store *store, uint32_t row) {
    return trace_id_key(store_get_id(store, TABLE_SLICES, SLICE_PARENT_ID, row));
}

static int64_t root_id_key(const struct store *store, uint32_t row) {
    return trace_id_key(store_get_id(store, TABLE_SLICES, SLICE_ROOT_ID, row));
}

static void result_id(sqlite3_context *context, struct sql_cell cell, enum slice_column column) {
    struct trace_id id = store_get_id(cell.store, TABLE_SLICES, column, cell.row);
    if (!slice_has_id(cell.store, column, cell.row))
        return;
    if (id.high == 0)
        return sqlite3_result_int64(context, (int64_t)id.low);
    struct buffer text = {0};
    trace_id_format(&text, id);
    result_buffer(context, &text);
}

static void own_id(sqlite3_context *context, struct sql_cell cell) {
    result_id(context, cell, SLICE_ID);
}

static void parent_id(sqlite3_context *context, struct sql_cell cell) {
    result_id(context, cell, SLICE_PARENT_ID);
}

static void root_id(sqlite3_context *context, struct sql_cell cell) {
    result_id(context, cell, SLICE_ROOT_ID);
}

static void slice_result(sqlite3_context *context, struct sql_cell cell) {
    if (slice_get(cell.store, SLICE_HAS, cell.row) & SLICE_HAS_RESULT)
        sqlite3_result_int64(context, cell.key);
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

static void int_value(sqlite3_context *context, struct sql_cell cell) {
    enum value_type type = arg_type(cell.store, cell.row);
    if (type >= TYPE_INT && type <= TYPE_BOOL)
        sqlite3_result_int64(context, cell.key);
}

static void real(sqlite3_context *context, struct sql_cell cell) {
    sqlite3_result_double(context, real_from_bits(cell.key));
}

static void real_value(sqlite3_context *context, struct sql_cell cell) {
    if (arg_type(cell.store, cell.row) == TYPE_REAL)
        real(context, cell);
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

static void string_value(sqlite3_context *context, struct sql_cell cell) {
    struct buffer hex = {0};
    struct text text = arg_text(cell.store, cell.row, &hex);
    if (hex.at)
        result_buffer(context, &hex);
    else if (text.at)
        result_text(context, text);
}

void result_arg(sqlite3_context *context, const struct store *store, uint32_t row) {
    struct sql_cell cell = {store, row, store_get(store, TABLE_ARGS, ARG_VALUE, row)};
    enum value_type type = arg_type(store, row);
    (type < TYPE_REAL ? int_value : type == TYPE_REAL ? real : string_value)(context, cell);
}

static void value_type(sqlite3_context *context, struct sql_cell cell) {
    result_label(context, value_type_name(cell.key));
}

static void display_value(sqlite3_context *context, struct sql_cell cell) {
    enum value_type type = arg_type(cell.store, cell.row);
    if (type < TYPE_INT || type > TYPE_REAL)
        return string_value(context, cell);
    struct buffer text = {0};
    word_value_format(&text, type, cell.key);
    result_buffer(context, &text);
}

// The rest.

static int64_t log_slice(const struct store *store, uint32_t row) {
    return log_span(store, row);
}

static struct text log_text(const struct store *store, uint32_t row) {
    return store_text(store, store_get(store, TABLE_LOGS, LOG_TEXT, row));
}

static int64_t message_key(const struct store *store, uint32_t row) {
    return text_key(log_text(store, row));
}

static void message(sqlite3_context *context, struct sql_cell cell) {
    result_text(context, log_text(cell.store, cell.row));
}

static void log_level(sqlite3_context *context, struct sql_cell cell) {
    result_label(context, log_level_name(cell.key));
}

static void end_state(sqlite3_context *context, struct sql_cell cell) {
    result_label(context, thread_state_name(cell.key));
}

static void sample_cpu(sqlite3_context *context, struct sql_cell cell) {
    if (cell.key != NO_CPU)
        sqlite3_result_int64(context, cell.key);
}

static int64_t perf_sample_slice(const struct store *store, uint32_t row) {
    return sample_span(store, TABLE_PERF_SAMPLES, row);
}

static int64_t stack_sample_slice(const struct store *store, uint32_t row) {
    return sample_span(store, TABLE_STACK_SAMPLES, row);
}

static void cpu_mode(sqlite3_context *context, struct sql_cell cell) {
    result_label(context, cpu_mode_name(cell.key));
}

// clang-format off
#define ID {"id", SQL_ROW_ID, .stored = NOT_STORED}

const struct sql_table EVENT_TABLES[] = {
    {"slice", TABLE_SLICES, .ts = 1, .track = 3, .columns = {
        ID,
        {"ts",              SQL_INTEGER,   .stored = SLICE_TS},
        {"dur",             SQL_INTEGER,   .stored = SLICE_DUR},
        {"track_id",        SQL_INTEGER,   .stored = SLICE_TRACK},
        {"category",        SQL_NAME,      .stored = SLICE_CLASS, .key = slice_category},
        {"name",            SQL_NAME,      .stored = SLICE_CLASS, .key = slice_name},
        {"depth",           SQL_INTEGER,   .stored = SLICE_DEPTH},
        {"parent_id",       SQL_REFERENCE, .stored = SLICE_PARENT},
        {"arg_set_id",      SQL_REFERENCE, .stored = SLICE_ARG_SET, .needs = NEEDS_ARGS},
        {"trace_id",        SQL_TRACE_ID,  .stored = NOT_STORED, .key = own_id_key,
                                           .result = own_id},
        {"parent_trace_id", SQL_TRACE_ID,  .stored = NOT_STORED, .key = parent_id_key,
                                           .result = parent_id},
        {"root_trace_id",   SQL_TRACE_ID,  .stored = NOT_STORED, .key = root_id_key,
                                           .result = root_id},
        {"parent_span",     SQL_REFERENCE, .stored = NOT_STORED, .key = parent_span,
                                           .needs = NEEDS_LINKS},
        {"result",          SQL_INTEGER,   .stored = SLICE_RESULT, .result = slice_result},
        {"source_file",     SQL_NAME,      .stored = SLICE_CLASS, .key = slice_file},
        {"line_number",     SQL_REFERENCE, .stored = SLICE_CLASS, .key = slice_line},
    }},
    {"args", TABLE_ARGS, .needs = NEEDS_ARGS, .columns = {
        ID,
        {"arg_set_id",    SQL_INTEGER,    .stored = ARG_SET},
        {"flat_key",      SQL_STRING,     .stored = ARG_KEY, .key = arg_flat_key},
        {"key",           SQL_STRING,     .stored = ARG_KEY, .key = arg_key},
        {"int_value",     SQL_INTEGER,    .stored = ARG_VALUE, .result = int_value},
        {"string_value",  SQL_TEXT,       .stored = NOT_STORED, .key = string_key,
                                          .result = string_value},
        {"real_value",    SQL_OTHER_REAL, .stored = ARG_VALUE, .result = real_value},
        {"value_type",    SQL_OTHER_TEXT, .stored = ARG_TYPE, .result = value_type},
        {"display_value", SQL_OTHER_TEXT, .stored = ARG_VALUE, .result = display_value},
    }},
    {"counter", TABLE_COUNTERS, .ts = 1, .track = 2, .columns = {
        ID,
        {"ts",       SQL_INTEGER,    .stored = COUNTER_TS},
        {"track_id", SQL_INTEGER,    .stored = COUNTER_TRACK},
        {"value",    SQL_OTHER_REAL, .stored = COUNTER_VALUE, .result = real},
    }},
    {"flow", TABLE_FLOWS, .columns = {
        ID,
        {"slice_out", SQL_INTEGER, .stored = FLOW_OUT},
        {"slice_in",  SQL_INTEGER, .stored = FLOW_IN},
    }},
    {"log", TABLE_LOGS, .columns = {
        ID,
        {"ts",       SQL_INTEGER,    .stored = LOG_TS},
        {"utid",     SQL_REFERENCE,  .stored = LOG_THREAD},
        {"level",    SQL_OTHER_TEXT, .stored = LOG_SEVERITY, .result = log_level},
        {"message",  SQL_TEXT,       .stored = NOT_STORED, .key = message_key, .result = message},
        {"slice_id", SQL_REFERENCE,  .stored = NOT_STORED, .key = log_slice,
                                     .needs = NEEDS_LINKS},
    }},
    {"sched", TABLE_SCHED, .columns = {
        ID,
        {"ts",        SQL_INTEGER,    .stored = SCHED_TS},
        {"dur",       SQL_INTEGER,    .stored = SCHED_DUR},
        {"cpu",       SQL_INTEGER,    .stored = SCHED_CPU},
        {"utid",      SQL_INTEGER,    .stored = SCHED_THREAD},
        {"end_state", SQL_OTHER_TEXT, .stored = SCHED_END_STATE, .result = end_state},
        {"priority",  SQL_INTEGER,    .stored = SCHED_PRIORITY},
    }},
    {"perf_sample", TABLE_PERF_SAMPLES, .columns = {
        ID,
        {"ts",          SQL_INTEGER,    .stored = SAMPLE_TS},
        {"utid",        SQL_REFERENCE,  .stored = SAMPLE_THREAD},
        {"cpu",         SQL_INTEGER,    .stored = SAMPLE_CPU, .result = sample_cpu},
        {"cpu_mode",    SQL_OTHER_TEXT, .stored = SAMPLE_MODE, .result = cpu_mode},
        {"callsite_id", SQL_REFERENCE,  .stored = SAMPLE_STACK},
        {"event",       SQL_NAME,       .stored = SAMPLE_NAME},
        {"period",      SQL_REFERENCE,  .stored = SAMPLE_PERIOD},
        {"slice_id",    SQL_REFERENCE,  .stored = NOT_STORED, .key = perf_sample_slice,
                                        .needs = NEEDS_SAMPLE_LINKS},
    }},
    {"cpu_profile_stack_sample", TABLE_STACK_SAMPLES, .columns = {
        ID,
        {"ts",          SQL_INTEGER,   .stored = SAMPLE_TS},
        {"utid",        SQL_REFERENCE, .stored = SAMPLE_THREAD},
        {"callsite_id", SQL_REFERENCE, .stored = SAMPLE_STACK},
        {"slice_id",    SQL_REFERENCE, .stored = NOT_STORED, .key = stack_sample_slice,
                                       .needs = NEEDS_SAMPLE_LINKS},
    }},
    {"heap_profile_allocation", TABLE_HEAP, .columns = {
        ID,
        {"ts",          SQL_INTEGER,   .stored = HEAP_TS},
        {"upid",        SQL_REFERENCE, .stored = HEAP_PROCESS},
        {"heap_name",   SQL_NAME,      .stored = HEAP_NAME},
        {"callsite_id", SQL_REFERENCE, .stored = HEAP_STACK},
        {"count",       SQL_INTEGER,   .stored = HEAP_COUNT},
        {"size",        SQL_INTEGER,   .stored = HEAP_SIZE},
    }},
    {0},
};
// clang-format on
