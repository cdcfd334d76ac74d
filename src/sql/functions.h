// functions.h: extract_arg(arg_set_id, key) and the aggregate percentile(value, percent).
#pragma once

#include <sqlite3.h>

#include "store/store.h"

// Gives an SQLite result code. The store outlives the connection.
int register_functions(sqlite3 *db, struct store *store);

struct function_usage {
    const char *name;
    int count;
    const char *arguments[2];
};

// NULL after the last.
const struct function_usage *function_usage_at(size_t i);
