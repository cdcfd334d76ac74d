// statement.h: a user's statement, prepared so that it finds ids however they are spelt
// (id_literals.h) and so that its joins are quick (hints.h).
#pragma once

#include <sqlite3.h>

// Both are NULL if there was only white space, and may be the same.
struct statement {
    sqlite3_stmt *written; // as the user wrote it, for the names of its columns
    sqlite3_stmt *run;
};

// As sqlite3_prepare_v2. An error's offset is one in `sql`.
int statement_prepare(sqlite3 *db, const char *sql, struct statement *statement, const char **rest);
void statement_deinit(struct statement *statement);

static inline const char *statement_column_name(const struct statement *statement, int column) {
    return sqlite3_column_name(statement->written, column) ?: "";
}
