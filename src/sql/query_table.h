// query_table.h: virtual tables and table functions whose rows are worked out when they are read.
//
// Rows that a statement reads more than once are kept in a database of their own until it ends.
// There they spill to disk and get indexes, so that a join with them is not quadratic.
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "sql/statement.h"

// The table that `fill` makes. Its columns are those of make_rows_table.
#define KEPT_ROWS "kept"

struct query_source {
    const char *name;
    const char *declaration; // of the columns and then the arguments, as in CREATE TABLE
    int column_count, argument_count;
    // It has either a query, whose parameter `$name` is the argument of that name, or `fill`.
    const char *query;
    char *const *arguments;
    bool (*fill)(const struct query_source *source, sqlite3 *db, sqlite3 *kept, struct error *err);
    void (*release)(const struct query_source *source); // when SQLite disconnects; may be NULL
};

// A table by the source's name. The source outlives the connection.
int register_query_table(sqlite3 *db, const struct query_source *source);
// For a module whose tables are made with CREATE VIRTUAL TABLE: all but xCreate and xConnect.
sqlite3_module query_table_methods(void);
int query_table_connect(sqlite3 *db, const struct query_source *source, sqlite3_vtab **vtab);

// Makes a table with the columns c0, c1 and so on, and prepares the statement that adds a row.
bool make_rows_table(sqlite3 *kept, const char *name, int columns, sqlite3_stmt **insert,
                     struct error *err);
// Runs a statement that gives no rows, and resets it.
bool run_insert(sqlite3_stmt *insert, struct error *err);
// Adds the row that `from` is at.
bool copy_row(sqlite3_stmt *insert, sqlite3_stmt *from, struct error *err);
// Whether the status is no failure. If it is one, the reason is the connection's.
bool sqlite_ok(sqlite3 *db, int status, struct error *err);
// Prepares the one statement in `sql` as a user's.
bool prepare_query(sqlite3 *db, const char *sql, struct statement *statement, struct error *err);
void bind_argument(sqlite3_stmt *statement, const char *name, sqlite3_value *value);

// These go around work that may lead to itself. The first fails before the stack would overflow.
bool enter_nested(const char *name, struct error *err);
void leave_nested(void);

static inline void finalize_statement(sqlite3_stmt **statement) {
    sqlite3_finalize(*statement);
    *statement = NULL;
}
