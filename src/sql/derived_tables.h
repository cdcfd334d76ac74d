// derived_tables.h: Perfetto's tables that have some rows of one of the store's, with more columns.
// They hold no data of their own, so no export has them.
#pragma once

#include "sql/schema.h"

// Starts the name of one that is its base with the rest of Perfetto's columns. See widen_tables.
#define WIDE_PREFIX "perfetto_"

struct derived_table {
    struct sql_table table;
    const struct sql_table *base;
    char *names; // of its columns
};

// The list ends with a table that has no name.
const struct derived_table *derived_tables(void);
// NULL if there is none.
const struct sql_column *column_named(const struct sql_column *columns, struct text name);

static inline bool is_wide(const char *table) {
    return text_starts_with(text_of(table), WIDE_PREFIX);
}
