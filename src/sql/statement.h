// statement.h: a user's statement, prepared so that it finds ids however they are spelt
// (id_literals.h) and so that its joins are quick (hints.h). It may be PerfettoSQL (dialect.h).
#pragma once

#include <sqlite3.h>
#include <stdbool.h>

// Both are NULL if there was only white space, and may be the same.
struct statement {
    sqlite3_stmt *written; // as the user wrote it, for the names of its columns
    sqlite3_stmt *run;
    bool has_acted; // on an INCLUDE or a definition before it
    char *message;  // why it could not be prepared
    int offset;
};

// As sqlite3_prepare_v2. It does at once what leaves nothing to run, such as an INCLUDE, and goes
// on to the next statement.
int statement_prepare(sqlite3 *db, const char *sql, struct statement *statement, const char **rest);
void statement_deinit(struct statement *statement);

// Why it could not be prepared, or run.
static inline const char *statement_error(sqlite3 *db, const struct statement *statement) {
    return statement->message ?: sqlite3_errmsg(db);
}

// The place of that in `sql`, or -1.
static inline int statement_error_offset(const struct statement *statement) {
    return statement->message ? statement->offset : -1;
}

static inline const char *statement_column_name(const struct statement *statement, int column) {
    return sqlite3_column_name(statement->written, column) ?: "";
}
