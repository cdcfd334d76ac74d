#include "sql/functions.h"

#include <math.h>

#include "base/quantile.h"
#include "model/ids.h"
#include "sql/arg_index.h"
#include "sql/result.h"

// SQLite keeps the string's id for as long as the argument is the same constant.
static const uint32_t *find_key(sqlite3_context *context, const struct store *store,
                                sqlite3_value *argument, uint32_t *found) {
    const uint32_t *known = sqlite3_get_auxdata(context, 1);
    const char *at = known ? NULL : (const char *)sqlite3_value_text(argument);
    if (!at)
        return known;
    struct text text = {at, sqlite3_value_bytes(argument)};
    *found = string_pool_find(&store->catalog->strings, text);
    if (!*found && text.size)
        return NULL;
    uint32_t *kept = NEW(uint32_t);
    *kept = *found;
    sqlite3_set_auxdata(context, 1, kept, free);
    return found;
}

static void extract_arg(sqlite3_context *context, int argc, sqlite3_value **argv) {
    (void)argc;
    const struct store *store = sqlite3_user_data(context);
    uint32_t found;
    const uint32_t *key = find_key(context, store, argv[1], &found);
    uint32_t row = key ? find_arg(store, sqlite3_value_int64(argv[0]), *key) : 0;
    struct buffer scratch = {0};
    if (row)
        set_result(context, arg_value(store, row, &scratch), &scratch);
}

// NULL for what is no id.
static void hex_id(sqlite3_context *context, int argc, sqlite3_value **argv) {
    (void)argc;
    bool is_integer = sqlite3_value_type(*argv) == SQLITE_INTEGER;
    struct trace_id id = {is_integer ? sqlite3_value_int64(*argv) : 0};
    const char *text = is_integer ? NULL : (const char *)sqlite3_value_text(*argv);
    if (!is_integer &&
        !(text && (trace_id_from_hex(text_of(text), &id) || trace_id_parse(text, &id))))
        return;
    struct buffer digits = {0};
    trace_id_add_hex(&digits, id);
    sqlite3_result_text(context, digits.at, (int)digits.count, free);
}

struct percentile {
    struct spool values;
    double percent;
};

static bool is_number(sqlite3_value *value) {
    int type = sqlite3_value_numeric_type(value);
    return type == SQLITE_INTEGER || type == SQLITE_FLOAT;
}

static void percentile_add(sqlite3_context *context, int argc, sqlite3_value **argv) {
    (void)argc;
    struct percentile *state = sqlite3_aggregate_context(context, sizeof *state);
    if (!state)
        return sqlite3_result_error_nomem(context);
    double percent = is_number(argv[1]) ? sqlite3_value_double(argv[1]) : -1;
    if (percent < 0 || percent > 100 || (spool_size(&state->values) && percent != state->percent))
        return sqlite3_result_error(
            context, "percentile() takes one number from 0 to 100 as its second argument", -1);
    if (sqlite3_value_type(argv[0]) == SQLITE_NULL)
        return;
    if (!is_number(argv[0]))
        return sqlite3_result_error(context, "percentile() takes only numbers", -1);
    state->percent = percent;
    int64_t value = sortable_bits(bits_of_real(sqlite3_value_double(argv[0])));
    spool_append(&state->values, &value, sizeof value);
}

static void result_percentile(sqlite3_context *context, struct percentile *state) {
    uint64_t size = spool_size(&state->values);
    struct error err = {0};
    SCOPED(scratch_deinit) struct scratch values = {0};
    if (scratch_init(&values, size, &err))
        spool_read(&state->values, values.at, size, 0);
    if (err.failed || !spool_ok(&state->values, &err))
        return sqlite3_result_error(context, err.message, -1);
    struct quantile q = quantile_of(values.at, size / sizeof(int64_t), state->percent);
    double below = real_from_bits(sortable_bits(q.below));
    double above = real_from_bits(sortable_bits(q.above));
    bool is_between = q.fraction > 0 && below != above;
    sqlite3_result_double(context, is_between ? below + (above - below) * q.fraction : below);
}

static void percentile_finish(sqlite3_context *context) {
    struct percentile *state = sqlite3_aggregate_context(context, 0);
    if (!state)
        return;
    if (spool_size(&state->values))
        result_percentile(context, state);
    spool_deinit(&state->values);
}

// By Welford's method, since the squares of times would cancel each other's digits.
struct deviation {
    double count, mean, squares;
    int64_t origin; // a first integer, since a double would round times of day to 256 ns
};

static void stddev_add(sqlite3_context *context, int argc, sqlite3_value **argv) {
    (void)argc;
    struct deviation *state = sqlite3_aggregate_context(context, sizeof *state);
    if (!state)
        return sqlite3_result_error_nomem(context);
    if (sqlite3_value_type(*argv) == SQLITE_NULL)
        return;
    if (!is_number(*argv))
        return sqlite3_result_error(context, "stddev() takes only numbers", -1);
    bool is_integer = sqlite3_value_type(*argv) == SQLITE_INTEGER;
    int64_t distance;
    if (is_integer && !state->count)
        state->origin = sqlite3_value_int64(*argv);
    double value =
        is_integer && !__builtin_sub_overflow(sqlite3_value_int64(*argv), state->origin, &distance)
            ? (double)distance
            : sqlite3_value_double(*argv) - (double)state->origin;
    double step = value - state->mean;
    state->mean += step / ++state->count;
    state->squares += step * (value - state->mean);
}

static void stddev_finish(sqlite3_context *context) {
    const struct deviation *state = sqlite3_aggregate_context(context, 0);
    if (state && state->count > 1)
        sqlite3_result_double(context, sqrt(state->squares / (state->count - 1)));
}

static void trace_start(sqlite3_context *context, int argc, sqlite3_value **argv) {
    (void)argc, (void)argv;
    sqlite3_result_int64(context, store_time_range(sqlite3_user_data(context)).start);
}

static void trace_end(sqlite3_context *context, int argc, sqlite3_value **argv) {
    (void)argc, (void)argv;
    sqlite3_result_int64(context, store_time_range(sqlite3_user_data(context)).end);
}

static const struct {
    struct function_usage usage;
    void (*call)(sqlite3_context *, int, sqlite3_value **);
    void (*add)(sqlite3_context *, int, sqlite3_value **);
    void (*finish)(sqlite3_context *);
} FUNCTIONS[] = {
    {{"extract_arg", 2, {"arg_set_id", "key"}}, extract_arg},
    {{"hex_id", 1, {"id"}}, hex_id},
    {{"percentile", 2, {"value", "percent"}}, .add = percentile_add, .finish = percentile_finish},
    {{"stddev", 1, {"value"}}, .add = stddev_add, .finish = stddev_finish},
    {{"trace_start"}, trace_start},
    {{"trace_end"}, trace_end},
};

const struct function_usage *function_usage_at(size_t i) {
    return i < COUNT_OF(FUNCTIONS) ? &FUNCTIONS[i].usage : NULL;
}

int register_functions(sqlite3 *db, struct store *store) {
    const int flags = SQLITE_UTF8 | SQLITE_DETERMINISTIC | SQLITE_INNOCUOUS;
    int status = SQLITE_OK;
    for (size_t i = 0; i < COUNT_OF(FUNCTIONS) && status == SQLITE_OK; i++)
        status = sqlite3_create_function(db, FUNCTIONS[i].usage.name, FUNCTIONS[i].usage.count,
                                         flags, store, FUNCTIONS[i].call, FUNCTIONS[i].add,
                                         FUNCTIONS[i].finish);
    return status;
}
