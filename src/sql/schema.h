// schema.h: the SQL tables, as data that says where each column's values come from.
//
// Every cell has a key, a 64-bit integer that lookups go by: the number itself, or the id of a
// string. A column's type says how a key becomes a value.
#pragma once

#include "base/buffer.h"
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
    SQL_TEXT,      // has text_key and `value`
    SQL_TRACE_ID,  // has trace_id_key and `value`
    // These have `value`, and SQLite does all the comparing.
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
    struct buffer *scratch; // empty, for text that is nowhere in the store
};

// A zeroed one is NULL.
struct sql_value {
    enum { VALUE_NULL, VALUE_INTEGER, VALUE_REAL, VALUE_TEXT } kind;
    union {
        int64_t integer;
        double real;
        struct text text;
    };
};

static const struct sql_value SQL_NULL;

static inline struct sql_value sql_integer(int64_t integer) {
    return (struct sql_value){VALUE_INTEGER, .integer = integer};
}

static inline struct sql_value sql_reference(int64_t id) {
    return id ? sql_integer(id) : SQL_NULL;
}

// SQLite has no NaN.
static inline struct sql_value sql_real(double real) {
    return (struct sql_value){__builtin_isnan(real) ? VALUE_NULL : VALUE_REAL, .real = real};
}

static inline struct sql_value sql_text(struct text text) {
    return (struct sql_value){VALUE_TEXT, .text = text};
}

// NULL if there is none, or if it is empty.
static inline struct sql_value sql_label(const char *lasting) {
    return lasting && *lasting ? sql_text(text_of(lasting)) : SQL_NULL;
}

struct sql_column {
    const char *name;
    enum sql_type type;
    // The key is what `key` gives, if that is set; or else this column of the store's table. With
    // both, the column is what the key is made from, which tells how many different keys there are.
    int stored;
    int64_t (*key)(const struct store *store, uint32_t row);
    struct sql_value (*value)(struct sql_cell cell);
    unsigned needs;
    // A bit for each further column of the store's table that the value is made from. Rows that are
    // equal in these and in `stored` have one value, unless there are none of either.
    unsigned made_of;
};

static inline bool is_name_column(const struct sql_column *column) {
    return column->type == SQL_NAME || column->type == SQL_STRING;
}

enum { NOT_STORED = -1, MAX_SQL_COLUMNS = 28 };

struct sql_table {
    const char *name;
    // Its rows are those of one of the store's tables, or else `count` gives their number.
    enum table_number table;
    uint32_t (*count)(const struct store *store);
    bool (*has_row)(const struct store *store, uint32_t row); // NULL: all of them
    // If not 0, the rows with one value in the column `track` are in order of time.
    int track;
    unsigned needs;
    struct sql_column columns[MAX_SQL_COLUMNS]; // up to one with no name
};

// These hold events, and those hold the catalog. Each list ends with a table that has no name.
extern const struct sql_table EVENT_TABLES[], CATALOG_TABLES[];

// Goes through both lists, and then gives NULL.
const struct sql_table *sql_next_table(const struct sql_table *table);
#define sql_each_table(table)                                                                      \
    for (const struct sql_table *table = EVENT_TABLES; table; table = sql_next_table(table))

// The key of `source_id`, which every table has. What no source gave belongs to the first.
static inline int64_t source_key(const struct store *store, uint32_t source) {
    const struct catalog *catalog = store->catalog;
    return catalog->sources.count > 1 ? catalog->sources.at[source ?: 1].label : 0;
}

// An argument as an integer, a real or text.
struct sql_value arg_value(const struct store *store, uint32_t row, struct buffer *scratch);
