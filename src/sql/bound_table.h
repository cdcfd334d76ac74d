// bound_table.h: one SQL table over a store, and scans of the rows whose keys lie in given ranges.
//
// A scan may give rows that do not meet a condition, and SQLite checks them again. It never leaves
// out one that does.
#pragma once

#include "sql/dictionary_filter.h"
#include "sql/result.h"

struct bound_column {
    const struct sql_column *spec;
    const struct store *store;
    const struct column *origin; // what its keys are made from, if that is stored
    const struct column *stored; // the same, if it holds them as they are
    bool is_number;              // those are its values, but perhaps for 0
    struct index index;
    unsigned lookups; // one or two are quicker without an index
};

struct bound_table {
    const struct sql_table *spec;
    struct store *store;
    int column_count;
    struct bound_column columns[MAX_SQL_COLUMNS];
};

void bound_init(struct bound_table *bound, const struct sql_table *spec, struct store *store);
void bound_deinit(struct bound_table *bound);
uint32_t bound_rows(const struct bound_table *bound);
// An estimate, from 1 up.
double bound_distinct_keys(const struct bound_table *bound, int column);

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

struct key_range {
    struct bound_column *column;
    int64_t low, high; // inclusive
};

struct scan {
    struct bound_table *bound;
    uint32_t row;          // 0 at the end
    uint32_t read_columns; // a bit for each that the caller reads, so that they are fetched ahead
    struct dictionary_filter dictionary_filter; // its owner releases this

    // The rest is private.
    struct key_range ranges[MAX_SQL_COLUMNS];
    int range_count;
    bool is_empty, is_listed, takes_all;
    struct row_list listed;
    struct key_range *indexed; // the range that they are listed by
    uint32_t next, last, block_end;
    uint32_t first_candidate;
    uint64_t candidates; // a bit for each row from that one that may yet be taken
};

void scan_reset(struct scan *scan, struct bound_table *bound);
void scan_narrow(struct scan *scan, int column, int64_t low, int64_t high);
// Goes to the first row.
bool scan_start(struct scan *scan, struct error *err);
// The same, through rows that the caller lists and keeps.
void scan_start_listed(struct scan *scan, struct row_list rows);
// In place of all the above, for the one row with that id, if there is any.
void scan_start_at(struct scan *scan, struct bound_table *bound, int64_t row);
// The most that can follow the present one.
size_t scan_rows_left(const struct scan *scan);
void scan_next(struct scan *scan);
