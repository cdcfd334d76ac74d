// plan.h: turns the conditions that SQLite offers a table into scans.
//
// A plan is a string of steps, each two letters: a column and an operator. The conditions come
// first, the most telling of them at the start, and each takes one value. A look-up by id has no
// plan.
#pragma once

#include "sql/scan.h"

enum { PLAN_COLUMN_BASE = 'A', MAX_CONDITIONS = 32 };

// Those that are not SQLite's own.
enum {
    PLAN_HINT = SQLITE_INDEX_CONSTRAINT_FUNCTION,
    PLAN_START_HINT,
    PLAN_LIST, // all the values of an IN at once
    // These take no value, and come last.
    PLAN_GROUPED,
    PLAN_EARLIEST_FIRST,
    PLAN_LATEST_FIRST,
};

static inline bool is_hint(int op) {
    return op == PLAN_HINT || op == PLAN_START_HINT;
}

// Whether a scan gives no row that fails the condition, so that SQLite need not check it again.
static inline bool is_exact(const struct bound_table *bound, int column, int op) {
    const struct sql_column *spec = bound->columns[column].spec;
    return op == SQLITE_INDEX_CONSTRAINT_EQ && spec->type <= SQL_REFERENCE && !spec->value;
}

// For xBestIndex. It leaves `idxNum` to the caller.
int plan_scan(const struct bound_table *bound, sqlite3_index_info *info);

// For the rows of a scan that no index lists. Its owner releases it.
struct scan_memory {
    row_vec rows;
    struct index order;
    scan_parts parts;
};

// For xFilter.
bool plan_start(struct scan *scan, struct bound_table *bound, const char *plan, int argc,
                sqlite3_value **argv, struct scan_memory *memory, struct error *err);
