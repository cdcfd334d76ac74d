// schema.h: the SQL tables, as data that says where each column's values come from.
//
// Every cell has a key, a 64-bit integer that lookups go by: the number itself, or the id of a
// string. A column's type says how a key becomes a value for SQLite.
#pragma once

#include <sqlite3.h>

#include "store/store.h"

// What it takes to give a table's or a column's values, which not every query pays for.
enum sql_need {
    NEEDS_LINKS = 1 << 0, // see store/spans.h
    NEEDS_ARGS = 1 << 1,
    NEEDS_SAMPLE_LINKS = 1 << 2, // see store/samples.h
};

enum sql_type {
    SQL_ROW_ID,
    SQL_INTEGER,
    SQL_REFERENCE, // NULL if 0
    SQL_NAME,      // a string of the catalog, NULL if empty
    SQL_STRING,    // the same, never NULL
    SQL_TEXT,      // has text_key and `result`
    SQL_TRACE_ID,  // has trace_id_key and `result`
    // These have `result`, and SQLite does all the comparing.
    SQL_OTHER_INTEGER,
    SQL_OTHER_REAL,
    SQL_OTHER_TEXT,
};

static inline bool is_text_type(enum sql_type type) {
    return type == SQL_NAME || type == SQL_STRING || type == SQL_TEXT || type == SQL_OTHER_TEXT;
}

static inline int64_t text_key(struct text text) {
    return (int64_t)hash_text(text);
}

// An id that SQL has as an integer is its own key.
static inline int64_t trace_id_key(struct trace_id id) {
    return (int64_t)(id.low ^ hash_word(id.high));
}

struct sql_cell {
    const struct store *store;
    uint32_t row;
    int64_t key;
};

struct sql_column {
    const char *name;
    enum sql_type type;
    // The key is what `key` gives, if that is set; or else this column of the store's table. With
    // both, the column is what the key is made from, which tells how many different keys there are.
    int stored;
    int64_t (*key)(const struct store *store, uint32_t row);
    void (*result)(sqlite3_context *context, struct sql_cell cell);
    unsigned needs;
};

static inline bool is_name_column(const struct sql_column *column) {
    return column->type == SQL_NAME || column->type == SQL_STRING;
}

enum { NOT_STORED = -1, MAX_SQL_COLUMNS = 20 };

struct sql_table {
    const char *name;
    // Its rows are those of one of the store's tables, or else `count` gives their number.
    enum table_number table;
    uint32_t (*count)(const struct store *store);
    bool (*has_row)(const struct store *store, uint32_t row); // NULL: all of them
    // If not 0, the rows with one value in the column `track` are in the order of the column `ts`.
    int track, ts;
    unsigned needs;
    struct sql_column columns[MAX_SQL_COLUMNS]; // up to one with no name
};

// These hold events, and those hold the catalog. Each list ends with a table that has no name.
extern const struct sql_table EVENT_TABLES[], CATALOG_TABLES[];

// For the tables' `result` functions.
void result_text(sqlite3_context *context, struct text lasting);
// Takes the buffer's memory.
void result_buffer(sqlite3_context *context, struct buffer *buffer);
// NULL if it is empty.
void result_label(sqlite3_context *context, const char *constant);
// An argument as an integer, a real or text.
void result_arg(sqlite3_context *context, const struct store *store, uint32_t row);
