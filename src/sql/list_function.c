#include "sql/list_function.h"

#include "sql/result.h"
#include "sql/vtab.h"

static const struct list_function *const FUNCTIONS[] = {&CRITICAL_PATH, &STACK_FRAMES};

struct list_source {
    const struct list_function *function;
    struct store *store;
    void *kept;
    int argument_column;
};

struct list_table {
    sqlite3_vtab base;
    struct list_source *source;
};

struct list_cursor {
    sqlite3_vtab_cursor base;
    struct list_source *source;
    struct buffer rows;
    size_t offset;
    int64_t argument;
};

static int list_connect(sqlite3 *db, void *source_, int argc, const char *const *argv,
                        sqlite3_vtab **vtab, char **message) {
    (void)argc, (void)argv, (void)message;
    struct list_source *source = source_;
    SCOPED(free_string)
    char *sql =
        format_string("CREATE TABLE x(%s, start_id INTEGER HIDDEN)", source->function->columns);
    int status = sqlite3_declare_vtab(db, sql);
    if (status != SQLITE_OK)
        return status;
    sqlite3_vtab_config(db, SQLITE_VTAB_INNOCUOUS);
    struct list_table *table = NEW(struct list_table);
    table->source = source;
    *vtab = &table->base;
    return SQLITE_OK;
}

static int list_plan(sqlite3_vtab *vtab, sqlite3_index_info *info) {
    const struct list_source *source = ((struct list_table *)vtab)->source;
    return plan_function(vtab, info, source->argument_column, source->function->usage);
}

static int list_disconnect(sqlite3_vtab *vtab) {
    free(vtab);
    return SQLITE_OK;
}

static int list_open(sqlite3_vtab *vtab, sqlite3_vtab_cursor **base) {
    struct list_cursor *cursor = NEW(struct list_cursor);
    cursor->source = ((struct list_table *)vtab)->source;
    *base = &cursor->base;
    return SQLITE_OK;
}

static int list_close(sqlite3_vtab_cursor *base) {
    buffer_deinit(&((struct list_cursor *)base)->rows);
    free(base);
    return SQLITE_OK;
}

static int list_start(sqlite3_vtab_cursor *base, int number, const char *plan, int argc,
                      sqlite3_value **argv) {
    (void)number, (void)plan, (void)argc;
    struct list_cursor *c = (struct list_cursor *)base;
    struct error err;
    err.failed = false; // a join comes here for each row, too often to clear the message
    c->argument = sqlite3_value_int64(argv[0]);
    c->rows.count = c->offset = 0;
    bool ok =
        c->source->function->list(c->source->store, &c->source->kept, c->argument, &c->rows, &err);
    return ok ? SQLITE_OK : vtab_fail(base->pVtab, err.message);
}

static int list_next(sqlite3_vtab_cursor *base) {
    struct list_cursor *c = (struct list_cursor *)base;
    c->offset += c->source->function->row_size;
    return SQLITE_OK;
}

static int list_at_end(sqlite3_vtab_cursor *base) {
    const struct list_cursor *c = (struct list_cursor *)base;
    return c->offset == c->rows.count;
}

static int list_column(sqlite3_vtab_cursor *base, sqlite3_context *context, int column) {
    const struct list_cursor *c = (struct list_cursor *)base;
    const struct list_source *source = c->source;
    struct buffer scratch = {0};
    set_result(
        context,
        column == source->argument_column
            ? sql_integer(c->argument)
            : source->function->value(source->store, c->rows.at + c->offset, column, &scratch),
        &scratch);
    return SQLITE_OK;
}

static int list_row_id(sqlite3_vtab_cursor *base, sqlite3_int64 *id) {
    const struct list_cursor *c = (struct list_cursor *)base;
    *id = (sqlite3_int64)(c->offset / c->source->function->row_size);
    return SQLITE_OK;
}

static const sqlite3_module MODULE = {
    .xConnect = list_connect,
    .xBestIndex = list_plan,
    .xDisconnect = list_disconnect,
    .xOpen = list_open,
    .xClose = list_close,
    .xFilter = list_start,
    .xNext = list_next,
    .xEof = list_at_end,
    .xColumn = list_column,
    .xRowid = list_row_id,
};

static void free_source(void *source_) {
    struct list_source *source = source_;
    if (source->kept)
        source->function->release(source->kept);
    free(source);
}

int register_list_functions(sqlite3 *db, struct store *store) {
    int status = SQLITE_OK;
    for (size_t i = 0; i < COUNT_OF(FUNCTIONS) && status == SQLITE_OK; i++) {
        struct list_source *source = NEW(struct list_source);
        *source = (struct list_source){FUNCTIONS[i], store, .argument_column = 1};
        for (const char *c = FUNCTIONS[i]->columns; *c; c++)
            source->argument_column += *c == ',';
        status = sqlite3_create_module_v2(db, FUNCTIONS[i]->name, &MODULE, source, free_source);
    }
    return status;
}

const struct list_function *list_function_at(size_t i) {
    return i < COUNT_OF(FUNCTIONS) ? FUNCTIONS[i] : NULL;
}
