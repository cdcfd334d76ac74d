#include "sql/statement.h"

#include "sql/dialect.h"
#include "sql/hints.h"
#include "sql/id_literals.h"
#include "sql/macros.h"
#include "sql/missing.h"
#include "sql/query_table.h"

static int prepare_to_run(sqlite3 *db, struct statement *statement) {
    statement->run = statement->written;
    if (!statement->written)
        return SQLITE_OK;
    const char *written = sqlite3_sql(statement->written);
    SCOPED(free_string) char *expanded = expand_id_literals(written);
    SCOPED(free_string) char *hinted = add_hints(expanded);
    if (strcmp(hinted, written) == 0)
        return SQLITE_OK;
    int status = sqlite3_prepare_v2(db, hinted, -1, &statement->run, NULL);
    // Hints make an expression deeper, and SQLite has a limit on that.
    return status == SQLITE_ERROR ? sqlite3_prepare_v2(db, expanded, -1, &statement->run, NULL)
                                  : status;
}

int draft_prepare(struct draft *draft, size_t first, struct statement *statement) {
    for (;;) {
        const char *sql = draft_token(draft, first).at;
        int status = sqlite3_prepare_v2(draft->db, sql, -1, &statement->written, NULL);
        if (status == SQLITE_OK && widen_misread(draft, first)) {
            finalize_statement(&statement->written);
            continue;
        }
        if (status != SQLITE_ERROR)
            return draft_check(draft, status ?: prepare_to_run(draft->db, statement));
        int offset = sqlite3_error_offset(draft->db);
        SCOPED(free_string) char *message = format_string("%s", sqlite3_errmsg(draft->db));
        if (!widen_tables(draft, first, message))
            return explain_failure(draft, offset < 0 ? NULL : sql + offset, message);
    }
}

int statement_prepare(sqlite3 *db, const char *sql, struct statement *statement,
                      const char **rest) {
    *statement = (struct statement){0};
    size_t offset = 0;
    int status = SQLITE_OK;
    while (status == SQLITE_OK && sql[offset] && !statement->run) {
        SCOPED(draft_deinit) struct draft draft;
        offset = draft_init(&draft, db, sql, offset);
        if (draft.tokens.all.count == 0)
            continue;
        status = expand_macros(&draft) ?: dialect_prepare(&draft, statement);
        statement->has_acted |= !statement->run;
        statement->message = draft.message;
        statement->offset = draft.offset;
        draft.message = NULL;
    }
    if (rest)
        *rest = sql + offset;
    return status;
}

void statement_deinit(struct statement *statement) {
    if (statement->run != statement->written)
        sqlite3_finalize(statement->run);
    sqlite3_finalize(statement->written);
    free(statement->message);
    *statement = (struct statement){0};
}
