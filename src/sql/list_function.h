// list_function.h: table functions that take one id, and work out a list of rows for it.
#pragma once

#include <sqlite3.h>

#include "sql/schema.h"

struct list_function {
    const char *name, *argument;
    const char *usage;   // the error for a call with no argument
    const char *columns; // as in CREATE TABLE
    size_t row_size;
    // Adds the rows. `kept` is NULL at first, and lasts as long as the connection.
    bool (*list)(struct store *store, void **kept, int64_t id, struct buffer *rows,
                 struct error *err);
    struct sql_value (*value)(const struct store *store, const void *row, int column,
                              struct buffer *scratch);
    void (*release)(void *kept); // may be NULL
};

extern const struct list_function STACK_FRAMES, CRITICAL_PATH;

// Gives SQLite's result code.
int register_list_functions(sqlite3 *db, struct store *store);
// NULL after the last.
const struct list_function *list_function_at(size_t i);
