#include "sql/statement.h"

#include "sql/hints.h"
#include "sql/id_literals.h"

int statement_prepare(sqlite3 *db, const char *sql, struct statement *statement,
                      const char **rest) {
    int status = sqlite3_prepare_v2(db, sql, -1, &statement->written, rest);
    statement->run = statement->written;
    if (!statement->written)
        return status;
    const char *written = sqlite3_sql(statement->written);
    SCOPED(free_string) char *expanded = expand_id_literals(written);
    SCOPED(free_string) char *hinted = add_hints(expanded);
    if (strcmp(hinted, written) == 0)
        return SQLITE_OK;
    status = sqlite3_prepare_v2(db, hinted, -1, &statement->run, NULL);
    // Hints make an expression deeper, and SQLite has a limit on that.
    return status == SQLITE_ERROR ? sqlite3_prepare_v2(db, expanded, -1, &statement->run, NULL)
                                  : status;
}

void statement_deinit(struct statement *statement) {
    if (statement->run != statement->written)
        sqlite3_finalize(statement->run);
    sqlite3_finalize(statement->written);
    *statement = (struct statement){0};
}
