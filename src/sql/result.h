// result.h: takes values from SQLite, and hands them to it.
#pragma once

#include <sqlite3.h>

#include "sql/schema.h"

static inline struct text text_in(sqlite3_value *value) {
    const char *at = (const char *)sqlite3_value_text(value);
    return (struct text){at ?: "", sqlite3_value_bytes(value)};
}

// A text outlives the connection, unless `scratch` has memory: then it is there, and SQLite takes
// that memory.
static inline void set_result(sqlite3_context *context, struct sql_value value,
                              struct buffer *scratch) {
    if (value.kind == VALUE_INTEGER)
        sqlite3_result_int64(context, value.integer);
    else if (value.kind == VALUE_REAL)
        sqlite3_result_double(context, value.real);
    else if (value.kind == VALUE_TEXT)
        sqlite3_result_text64(context, value.text.at, value.text.size,
                              scratch->at ? free : SQLITE_STATIC, SQLITE_UTF8);
}
