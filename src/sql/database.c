#include "sql/database.h"

#include "sql/definitions.h"
#include "sql/functions.h"
#include "sql/hints.h"
#include "sql/list_function.h"
#include "sql/listing.h"
#include "sql/span_join.h"
#include "sql/statement.h"
#include "sql/vtab.h"

sqlite3 *database_open(struct store *store, struct error *err) {
    sqlite3 *db = NULL;
    // With no name, the tables that a user makes go to a temporary file when they are large.
    int status = sqlite3_open_v2(
        "", &db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, NULL);
    if (status == SQLITE_OK)
        status = register_tables(db, store);
    if (status == SQLITE_OK)
        status = register_functions(db, store);
    if (status == SQLITE_OK)
        status = register_list_functions(db, store);
    if (status == SQLITE_OK)
        status = register_hints(db, store);
    if (status == SQLITE_OK)
        status = register_span_joins(db);
    if (status == SQLITE_OK)
        status = register_listing(db);
    if (status == SQLITE_OK)
        status = definitions_open(db);
    if (status == SQLITE_OK)
        return db;
    fail(err, "cannot start SQLite: %s", sqlite3_errstr(status));
    database_close(&db);
    return NULL;
}

void database_close(sqlite3 **db) {
    definitions_close(*db);
    *db = NULL;
}

static void put_value(struct grid *out, sqlite3_stmt *statement, int column) {
    int type = sqlite3_column_type(statement, column);
    if (type == SQLITE_NULL)
        return grid_null(out);
    if (type == SQLITE_INTEGER)
        return grid_integer(out, sqlite3_column_int64(statement, column));
    if (type == SQLITE_FLOAT)
        return grid_real(out, sqlite3_column_double(statement, column));
    const char *bytes = sqlite3_column_blob(statement, column);
    struct text text = {bytes ? bytes : "", sqlite3_column_bytes(statement, column)};
    if (type == SQLITE_TEXT)
        return grid_text(out, text);
    SCOPED(buffer_deinit) struct buffer hex = {0};
    buffer_add_hex(&hex, text, 0);
    grid_text(out, buffer_text(&hex));
}

// Gives SQLite's last result code. Nothing is written for a statement that fails at once.
static int write_rows(const struct statement *prepared, void *grid, struct error *err) {
    struct grid *out = grid;
    sqlite3_stmt *statement = prepared->run;
    int status = sqlite3_step(statement), columns = sqlite3_column_count(statement);
    if (columns == 0 || (status != SQLITE_ROW && status != SQLITE_DONE))
        return status;
    for (int i = 0; i < columns; i++)
        grid_add_column(out, statement_column_name(prepared, i));
    for (; status == SQLITE_ROW && output_ok(out->output, err); status = sqlite3_step(statement))
        for (int i = 0; i < columns; i++)
            put_value(out, statement, i);
    grid_finish(out);
    return status;
}

static bool report(sqlite3 *db, const struct statement *statement, const char *sql,
                   const char *start, const char *origin, struct error *err) {
    const char *message = statement_error(db, statement);
    int offset = statement_error_offset(statement);
    if (offset < 0)
        return fail(err, "%s: %s", origin, message);
    unsigned line = 1, column = 1;
    for (const char *c = sql; *c && c < start + offset; c++) {
        line += *c == '\n';
        column = *c == '\n' ? 1 : column + ((*c & 0xc0) != 0x80);
    }
    return fail(err, "%s:%u:%u: %s", origin, line, column, message);
}

bool database_run_with(sqlite3 *db, const char *sql, const char *origin, statement_runner *run,
                       void *context, struct error *err) {
    for (const char *rest = sql; *rest && !err->failed;) {
        const char *start = rest;
        SCOPED(statement_deinit) struct statement statement = {0};
        if (statement_prepare(db, start, &statement, &rest) != SQLITE_OK ||
            (statement.run && run(&statement, context, err) != SQLITE_DONE))
            return report(db, &statement, sql, start, origin, err);
    }
    return !err->failed;
}

bool database_run(sqlite3 *db, const char *sql, const char *origin, struct grid *out,
                  struct error *err) {
    return database_run_with(db, sql, origin, write_rows, out, err);
}

bool database_foresee(const char *sql, const char *origin, bool *reads_args, struct error *err) {
    SCOPED(catalog_deinit) struct catalog catalog = {0};
    SCOPED(store_deinit) struct store store = {0};
    catalog_init(&catalog);
    SCOPED(database_close)
    sqlite3 *db = store_load(&store, NULL, &catalog, err) ? database_open(&store, err) : NULL;
    if (!db)
        return false;
    *reads_args = false;
    bool has_statement = false;
    for (const char *rest = sql; *rest && !*reads_args;) {
        const char *start = rest;
        SCOPED(statement_deinit) struct statement statement = {0};
        int status = statement_prepare(db, start, &statement, &rest);
        if (status != SQLITE_OK && start == sql)
            return report(db, &statement, sql, start, origin, err);
        // What a statement makes, the later ones may use, and they cannot be judged without it.
        *reads_args = status != SQLITE_OK || !sqlite3_stmt_readonly(statement.run) ||
                      store.args_are_wanted || strcasestr(start, "extract_arg");
        has_statement |= statement.run || statement.has_acted || *reads_args;
    }
    return has_statement || fail(err, "%s: there is no SQL statement", origin);
}
