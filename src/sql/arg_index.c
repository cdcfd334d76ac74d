#include "sql/arg_index.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>

uint32_t find_arg(const struct store *store, int64_t set, uint32_t name) {
    const struct table *args = &store->tables[TABLE_ARGS];
    for (int64_t row = set; row >= 1 && row <= args->rows && table_get(args, ARG_SET, row) == set;
         row++)
        if (store->arg_keys.at[table_get(args, ARG_KEY, row)].name == name)
            return row;
    return 0;
}

// SQLite writes a real with 15 digits.
static struct arg_probe probe_of_number(int64_t whole, bool is_real) {
    const int64_t precision = (int64_t)1e13;
    return (struct arg_probe){whole, llabs(whole / precision) + 1, is_real};
}

static struct arg_probe probe_of_real(double real) {
    return probe_of_number(fabs(real) < 0x1p63 ? (int64_t)real
                           : real < 0          ? INT64_MIN
                                               : INT64_MAX,
                           true);
}

static struct arg_probe probe_of_text(struct text text) {
    SCOPED(buffer_deinit) struct buffer folded = {0};
    for (size_t i = 0; i < text.size && text.at[i]; i++)
        buffer_add_char(&folded, (char)tolower((uint8_t)text.at[i]));
    while (folded.count && isspace((uint8_t)folded.at[folded.count - 1]))
        folded.count--;
    char *start = buffer_string(&folded), *end;
    errno = 0;
    int64_t integer = strtoll(start, &end, 10);
    if (!*end && !errno)
        return probe_of_number(integer, false);
    double real = strtod(start, &end);
    if (!*end && !strchr(start, 'x')) // SQLite takes no hex for a number
        return probe_of_real(real);
    return (struct arg_probe){text_key(buffer_text(&folded))};
}

struct arg_probe arg_probe_of(struct sql_value value) {
    return value.kind == VALUE_TEXT   ? probe_of_text(value.text)
           : value.kind == VALUE_REAL ? probe_of_real(value.real)
                                      : probe_of_number(value.integer, false);
}

static int64_t key_at(const void *keys, uint32_t row) {
    return ((const int64_t *)keys)[row];
}

bool arg_index_build(struct arg_index *index, const struct store *store, const struct column *sets,
                     uint32_t rows, struct error *err) {
    SCOPED(scratch_deinit) struct scratch having = {0};
    if (!scratch_init(&index->keys, (rows + (size_t)1) * sizeof(int64_t), err) ||
        !scratch_init(&having, (rows + (size_t)1) * sizeof(uint32_t), err))
        return false;
    SCOPED(buffer_deinit) struct buffer text = {0};
    uint32_t count = 0;
    for (uint32_t row = 1; row <= rows; row++) {
        uint32_t arg = find_arg(store, column_get(sets, row), index->name);
        text.count = 0;
        struct sql_value value = arg ? arg_value(store, arg, &text) : SQL_NULL;
        if (value.kind == VALUE_NULL)
            continue;
        struct arg_probe probe = arg_probe_of(value);
        index->has_reals |= probe.is_real;
        ((int64_t *)index->keys.at)[row] = probe.key;
        ((uint32_t *)having.at)[count++] = row;
    }
    struct index_order order = {key_at, .context = index->keys.at, .rows = having.at};
    return index_build(&index->index, order, count, err);
}

struct row_list arg_index_find(const struct arg_index *index, struct arg_probe probe) {
    int64_t slack = probe.is_real || index->has_reals ? probe.slack : 0;
    return index_find(&index->index, subtract_clamped(probe.key, slack),
                      add_clamped(probe.key, slack));
}

void arg_index_deinit(struct arg_index *index) {
    index_deinit(&index->index);
    scratch_deinit(&index->keys);
}
