#include "sql/query_table.h"

#include <math.h>

#include "sql/vtab.h"

struct query_vtab {
    sqlite3_vtab base;
    sqlite3 *db;
    const struct query_source *source;
    // These two last while there are cursors.
    sqlite3 *kept;
    bool was_read;
    int cursors;
};

struct query_cursor {
    sqlite3_vtab_cursor base;
    struct statement query;
    sqlite3_stmt *lookup; // in the kept rows
    int lookup_plan;
    sqlite3_stmt *rows; // one of those two, or NULL at the end
    VEC(sqlite3_value *) arguments;
    int64_t row;
};

// A plan's number is one more than the column that is looked up, or this.
enum { ALL_ROWS };

static _Thread_local int nesting;

bool enter_nested(const char *name, struct error *err) {
    enum { DEEPEST = 100 };
    if (nesting == DEEPEST)
        return fail(err, "%s is nested more than %d deep", name, DEEPEST);
    nesting++;
    return true;
}

void leave_nested(void) {
    nesting--;
}

bool sqlite_ok(sqlite3 *db, int status, struct error *err) {
    return status == SQLITE_OK || status == SQLITE_ROW || status == SQLITE_DONE ||
           fail(err, "%s", sqlite3_errmsg(db));
}

bool prepare_query(sqlite3 *db, const char *sql, struct statement *statement, struct error *err) {
    if (statement_prepare(db, sql, statement, NULL) == SQLITE_OK)
        return true;
    fail(err, "%s", statement_error(db, statement));
    statement_deinit(statement);
    return false;
}

void bind_argument(sqlite3_stmt *statement, const char *name, sqlite3_value *value) {
    for (int i = 1; i <= sqlite3_bind_parameter_count(statement); i++)
        if (strcmp((sqlite3_bind_parameter_name(statement, i) ?: "?") + 1, name) == 0)
            sqlite3_bind_value(statement, i, value);
}

// Kept rows.

bool make_rows_table(sqlite3 *kept, const char *name, int columns, sqlite3_stmt **insert,
                     struct error *err) {
    SCOPED(buffer_deinit) struct buffer create = {0};
    SCOPED(buffer_deinit) struct buffer add = {0};
    buffer_printf(&create, "CREATE TABLE %s(c0", name);
    buffer_printf(&add, "INSERT INTO %s VALUES (?", name);
    for (int i = 1; i < columns; i++) {
        buffer_printf(&create, ", c%d", i);
        buffer_add_string(&add, ", ?");
    }
    buffer_add_char(&create, ')');
    buffer_add_char(&add, ')');
    return sqlite_ok(kept,
                     sqlite3_exec(kept, buffer_string(&create), NULL, NULL, NULL)
                         ?: sqlite3_prepare_v2(kept, buffer_string(&add), -1, insert, NULL),
                     err);
}

bool run_insert(sqlite3_stmt *insert, struct error *err) {
    sqlite3_step(insert);
    return sqlite_ok(sqlite3_db_handle(insert), sqlite3_reset(insert), err);
}

bool copy_row(sqlite3_stmt *insert, sqlite3_stmt *from, struct error *err) {
    for (int i = 0; i < sqlite3_column_count(from); i++)
        sqlite3_bind_value(insert, i + 1, sqlite3_column_value(from, i));
    return run_insert(insert, err);
}

static bool fill_from_query(const struct query_source *source, sqlite3 *db, sqlite3 *kept,
                            struct error *err) {
    SCOPED(statement_deinit) struct statement query = {0};
    SCOPED(finalize_statement) sqlite3_stmt *insert = NULL;
    if (!prepare_query(db, source->query, &query, err) ||
        !make_rows_table(kept, KEPT_ROWS, source->column_count, &insert, err))
        return false;
    int status;
    while ((status = sqlite3_step(query.run)) == SQLITE_ROW)
        if (!copy_row(insert, query.run, err))
            return false;
    return sqlite_ok(db, status, err);
}

static bool keep_rows(struct query_vtab *vtab, struct error *err) {
    sqlite3 *kept = NULL;
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
    int status = sqlite3_open_v2("", &kept, flags, NULL);
    status = status ?: sqlite3_exec(kept, "PRAGMA journal_mode = OFF; BEGIN", NULL, NULL, NULL);
    if (sqlite_ok(kept, status, err) &&
        (vtab->source->fill ?: fill_from_query)(vtab->source, vtab->db, kept, err))
        vtab->kept = kept;
    else
        sqlite3_close(kept);
    return vtab->kept;
}

// SQLite may convert between numbers and text to compare them. So a look-up also gives all the rows
// that have the other of the two, and SQLite checks them.
static int prepare_lookup(sqlite3 *kept, int plan, sqlite3_stmt **lookup) {
    if (plan == ALL_ROWS)
        return sqlite3_prepare_v2(kept, "SELECT *, rowid FROM " KEPT_ROWS, -1, lookup, NULL);
    int c = plan - 1;
    SCOPED(free_string)
    char *index = format_string("CREATE INDEX IF NOT EXISTS i%d ON " KEPT_ROWS "(c%d)", c, c);
    SCOPED(free_string)
    char *sql = format_string("SELECT *, rowid FROM " KEPT_ROWS " WHERE c%d = ?1 UNION ALL "
                              "SELECT *, rowid FROM " KEPT_ROWS " WHERE c%d >= ?2 AND c%d < ?3",
                              c, c, c);
    return sqlite3_exec(kept, index, NULL, NULL, NULL)
               ?: sqlite3_prepare_v2(kept, sql, -1, lookup, NULL);
}

static void bind_lookup(sqlite3_stmt *lookup, sqlite3_value *value) {
    sqlite3_bind_value(lookup, 1, value);
    if (sqlite3_value_type(value) == SQLITE_TEXT) {
        sqlite3_bind_double(lookup, 2, -INFINITY);
        sqlite3_bind_text(lookup, 3, "", 0, SQLITE_STATIC);
    } else {
        sqlite3_bind_text(lookup, 2, "", 0, SQLITE_STATIC);
        sqlite3_bind_zeroblob(lookup, 3, 0);
    }
}

static bool start_lookup(struct query_cursor *c, struct query_vtab *vtab, int plan,
                         sqlite3_value **argv, struct error *err) {
    if (!vtab->kept && !keep_rows(vtab, err))
        return false;
    if (plan != c->lookup_plan)
        finalize_statement(&c->lookup);
    if (!c->lookup && !sqlite_ok(vtab->kept, prepare_lookup(vtab->kept, plan, &c->lookup), err))
        return false;
    c->lookup_plan = plan;
    sqlite3_reset(c->rows = c->lookup);
    if (plan != ALL_ROWS)
        bind_lookup(c->lookup, *argv);
    return true;
}

// The module.

int query_table_connect(sqlite3 *db, const struct query_source *source, sqlite3_vtab **vtab) {
    SCOPED(free_string)
    char *sql = format_string("CREATE TABLE x(%s)", source->declaration);
    int status = sqlite3_declare_vtab(db, sql);
    if (status != SQLITE_OK)
        return status;
    sqlite3_vtab_config(db, SQLITE_VTAB_INNOCUOUS);
    struct query_vtab *made = NEW(struct query_vtab);
    *made = (struct query_vtab){.db = db, .source = source};
    *vtab = &made->base;
    return SQLITE_OK;
}

// The query is planned here, so that the store learns what it needs before anything runs.
static int query_connect(sqlite3 *db, void *source_, int argc, const char *const *argv,
                         sqlite3_vtab **vtab, char **message) {
    (void)argc, (void)argv;
    const struct query_source *source = source_;
    SCOPED(statement_deinit) struct statement query = {0};
    struct error err = {0};
    if (!source->query || prepare_query(db, source->query, &query, &err))
        return query_table_connect(db, source, vtab);
    *message = sqlite3_mprintf("in %s: %s", source->name, err.message);
    return SQLITE_ERROR;
}

static int query_disconnect(sqlite3_vtab *base) {
    const struct query_source *source = ((struct query_vtab *)base)->source;
    if (source->release)
        source->release(source);
    free(base);
    return SQLITE_OK;
}

static int plan_call(struct query_vtab *vtab, sqlite3_index_info *info) {
    const struct query_source *source = vtab->source;
    for (int i = 0; i < source->argument_count; i++) {
        SCOPED(free_string)
        char *usage = format_string("%s lacks its argument %s", source->name, source->arguments[i]);
        int status = plan_function(&vtab->base, info, source->column_count + i, usage);
        if (status != SQLITE_OK)
            return status;
    }
    for (int i = 0; i < info->nConstraint; i++)
        if (info->aConstraintUsage[i].argvIndex)
            info->aConstraintUsage[i].argvIndex =
                info->aConstraint[i].iColumn - source->column_count + 1;
    return SQLITE_OK;
}

// A constant is no reason for an index, and would hide the condition of a join.
static int query_plan(sqlite3_vtab *base, sqlite3_index_info *info) {
    enum { GUESSED_ROWS = 100000, GUESSED_MATCHES = 10 };
    struct query_vtab *vtab = (struct query_vtab *)base;
    if (vtab->source->argument_count)
        return plan_call(vtab, info);
    int best = -1;
    for (int i = 0; i < info->nConstraint; i++) {
        const struct sqlite3_index_constraint *c = &info->aConstraint[i];
        sqlite3_value *constant;
        if (c->usable && c->iColumn >= 0 && c->op == SQLITE_INDEX_CONSTRAINT_EQ &&
            strcasecmp(sqlite3_vtab_collation(info, i), "BINARY") == 0 &&
            sqlite3_vtab_rhs_value(info, i, &constant) != SQLITE_OK &&
            !sqlite3_vtab_in(info, i, -1) &&
            (best < 0 || c->iColumn < info->aConstraint[best].iColumn)) // ids and times come first
            best = i;
    }
    if (best >= 0) {
        info->aConstraintUsage[best].argvIndex = 1;
        info->idxNum = info->aConstraint[best].iColumn + 1;
    }
    info->estimatedCost = info->estimatedRows = best < 0 ? GUESSED_ROWS : GUESSED_MATCHES;
    return SQLITE_OK;
}

static void drop_arguments(struct query_cursor *c) {
    vec_each (argument, &c->arguments)
        sqlite3_value_free(*argument);
    vec_deinit(&c->arguments);
}

static bool start_query(struct query_cursor *c, struct query_vtab *vtab, sqlite3_value **argv,
                        struct error *err) {
    const struct query_source *source = vtab->source;
    if (!c->query.run && !prepare_query(vtab->db, source->query, &c->query, err))
        return false;
    sqlite3_reset(c->rows = c->query.run);
    drop_arguments(c);
    for (int i = 0; i < source->argument_count; i++) {
        bind_argument(c->rows, source->arguments[i], argv[i]);
        *vec_add(&c->arguments) = sqlite3_value_dup(argv[i]);
    }
    vtab->was_read = true;
    return true;
}

static int query_next(sqlite3_vtab_cursor *base) {
    struct query_cursor *c = (struct query_cursor *)base;
    int status = sqlite3_step(c->rows);
    c->row++;
    if (status == SQLITE_ROW)
        return SQLITE_OK;
    if (status != SQLITE_DONE)
        vtab_fail(base->pVtab, sqlite3_errmsg(sqlite3_db_handle(c->rows)));
    c->rows = NULL;
    return status == SQLITE_DONE ? SQLITE_OK : status;
}

static int query_start(sqlite3_vtab_cursor *base, int plan, const char *unused, int argc,
                       sqlite3_value **argv) {
    (void)unused, (void)argc;
    struct query_cursor *c = (struct query_cursor *)base;
    struct query_vtab *vtab = (struct query_vtab *)base->pVtab;
    const struct query_source *source = vtab->source;
    struct error err;
    err.failed = false; // a join comes here for each row, too often to clear the message
    if (!enter_nested(source->name, &err))
        return vtab_fail(base->pVtab, err.message);
    bool is_direct = source->argument_count || (source->query && !vtab->was_read);
    c->row = 0;
    int status =
        (is_direct ? start_query(c, vtab, argv, &err) : start_lookup(c, vtab, plan, argv, &err))
            ? query_next(base)
            : vtab_fail(base->pVtab, err.message);
    leave_nested();
    return status;
}

static int query_open(sqlite3_vtab *vtab, sqlite3_vtab_cursor **cursor) {
    ((struct query_vtab *)vtab)->cursors++;
    *cursor = &NEW(struct query_cursor)->base;
    return SQLITE_OK;
}

static int query_close(sqlite3_vtab_cursor *base) {
    struct query_cursor *c = (struct query_cursor *)base;
    struct query_vtab *vtab = (struct query_vtab *)base->pVtab;
    statement_deinit(&c->query);
    sqlite3_finalize(c->lookup);
    drop_arguments(c);
    free(c);
    if (--vtab->cursors == 0) {
        sqlite3_close(vtab->kept);
        vtab->kept = NULL;
        vtab->was_read = false;
    }
    return SQLITE_OK;
}

static int query_at_end(sqlite3_vtab_cursor *cursor) {
    return !((struct query_cursor *)cursor)->rows;
}

static int query_column(sqlite3_vtab_cursor *base, sqlite3_context *context, int column) {
    const struct query_cursor *c = (struct query_cursor *)base;
    int columns = ((struct query_vtab *)base->pVtab)->source->column_count;
    sqlite3_result_value(context, column < columns ? sqlite3_column_value(c->rows, column)
                                                   : c->arguments.at[column - columns]);
    return SQLITE_OK;
}

static int query_row_id(sqlite3_vtab_cursor *base, sqlite3_int64 *id) {
    const struct query_cursor *c = (struct query_cursor *)base;
    *id = c->rows == c->lookup ? sqlite3_column_int64(c->rows, sqlite3_column_count(c->rows) - 1)
                               : c->row;
    return SQLITE_OK;
}

static const sqlite3_module MODULE = {
    .xConnect = query_connect,
    .xBestIndex = query_plan,
    .xDisconnect = query_disconnect,
    .xDestroy = query_disconnect,
    .xOpen = query_open,
    .xClose = query_close,
    .xFilter = query_start,
    .xNext = query_next,
    .xEof = query_at_end,
    .xColumn = query_column,
    .xRowid = query_row_id,
};

sqlite3_module query_table_methods(void) {
    return MODULE;
}

int register_query_table(sqlite3 *db, const struct query_source *source) {
    return sqlite3_create_module(db, source->name, &MODULE, (void *)source);
}
