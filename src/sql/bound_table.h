// bound_table.h: one SQL table over a store, with the indexes that queries have needed so far.
#pragma once

#include "sql/arg_index.h"
#include "sql/end_tree.h"
#include "sql/result.h"

struct bound_column {
    const struct sql_column *spec;
    struct bound_table *table;
    const struct store *store;
    const struct column *origin; // what its keys are made from, if that is stored
    const struct column *stored; // the same, if it holds them as they are
    bool is_number;              // those are its values, but perhaps for 0
    struct index index, by_time; // in the second, the rows of one key are in order of time
    struct end_tree ends;
    uint64_t lookups; // one or two are quicker without an index
};

struct bound_table {
    const struct sql_table *spec;
    struct store *store;
    int column_count;
    struct bound_column columns[MAX_SQL_COLUMNS];
    struct bound_column *ts, *dur, *arg_sets; // those that it has, and stores
    VEC(struct arg_index) arg_indexes;
};

// It must stay where it is from then on.
void bound_init(struct bound_table *bound, const struct sql_table *spec, struct store *store);
void bound_deinit(struct bound_table *bound);
uint32_t bound_rows(const struct bound_table *bound);
// An estimate, from 1 up.
double bound_distinct_keys(const struct bound_table *bound, int column);

// These build it if need be, and give NULL if they cannot.
const struct index *bound_index(struct bound_column *column, bool in_time_order, struct error *err);
// Of the rows of the column's index in order of time.
const struct end_tree *bound_ends(struct bound_column *column, struct error *err);
// It is valid until the next call, and its lists of rows for as long as the table.
const struct arg_index *bound_arg_index(struct bound_table *bound, uint32_t name,
                                        struct error *err);

static inline int64_t bound_key(const struct bound_column *column, uint32_t row) {
    return column->stored      ? column_get(column->stored, row)
           : column->spec->key ? column->spec->key(column->store, row)
                               : row;
}

// `scratch` is empty, and may take the value's text.
struct sql_value bound_value(const struct bound_column *column, uint32_t row,
                             struct buffer *scratch);
void bound_result_generally(const struct bound_column *column, uint32_t row,
                            sqlite3_context *context);

// SQLite asks for each cell on its own, so the usual case is kept to a few instructions.
static inline void bound_result(const struct bound_column *column, uint32_t row,
                                sqlite3_context *context) {
    int64_t number = column->is_number ? column_get(column->stored, row) : 0;
    if (number)
        sqlite3_result_int64(context, number);
    else
        bound_result_generally(column, row, context);
}
