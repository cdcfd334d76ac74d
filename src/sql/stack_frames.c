#include "sql/stack_frames.h"

#include "model/functions.h"
#include "sql/result.h"
#include "sql/vtab.h"

enum { COLUMN_DEPTH, COLUMN_NAME, COLUMN_FILE, COLUMN_LINE, COLUMN_MAPPING, COLUMN_ARGUMENT };

struct frames_table {
    sqlite3_vtab base;
    const struct catalog *catalog;
};

struct frames_cursor {
    sqlite3_vtab_cursor base;
    const struct catalog *catalog;
    int64_t argument, depth;
    uint32_t callsite, inlined; // the second is the depth among the functions of its frame
};

static int frames_connect(sqlite3 *db, void *catalog, int argc, const char *const *argv,
                          sqlite3_vtab **vtab, char **message) {
    (void)argc, (void)argv, (void)message;
    int status = sqlite3_declare_vtab(
        db, "CREATE TABLE x(depth INTEGER, name TEXT, source_file TEXT, line_number INTEGER, "
            "mapping_name TEXT, start_id INTEGER HIDDEN)");
    if (status != SQLITE_OK)
        return status;
    sqlite3_vtab_config(db, SQLITE_VTAB_INNOCUOUS);
    struct frames_table *table = NEW(struct frames_table);
    table->catalog = catalog;
    *vtab = &table->base;
    return SQLITE_OK;
}

static int frames_plan(sqlite3_vtab *vtab, sqlite3_index_info *info) {
    return plan_function(vtab, info, COLUMN_ARGUMENT, "the function takes the id of a callsite");
}

static int frames_disconnect(sqlite3_vtab *vtab) {
    free(vtab);
    return SQLITE_OK;
}

static int frames_open(sqlite3_vtab *vtab, sqlite3_vtab_cursor **base) {
    struct frames_cursor *cursor = NEW(struct frames_cursor);
    cursor->catalog = ((struct frames_table *)vtab)->catalog;
    *base = &cursor->base;
    return SQLITE_OK;
}

static int frames_close(sqlite3_vtab_cursor *cursor) {
    free(cursor);
    return SQLITE_OK;
}

static int frames_start(sqlite3_vtab_cursor *base, int number, const char *plan, int argc,
                        sqlite3_value **argv) {
    (void)number, (void)plan, (void)argc;
    struct frames_cursor *c = (struct frames_cursor *)base;
    c->argument = sqlite3_value_int64(argv[0]);
    c->callsite = (uint64_t)c->argument < c->catalog->callsites.count ? c->argument : 0;
    c->depth = c->inlined = 0;
    return SQLITE_OK;
}

static int frames_next(sqlite3_vtab_cursor *base) {
    struct frames_cursor *c = (struct frames_cursor *)base;
    const struct callsite *callsite = &c->catalog->callsites.at[c->callsite];
    c->depth++;
    if (++c->inlined == frame_function_count(&c->catalog->frames.at[callsite->frame])) {
        c->callsite = callsite->parent;
        c->inlined = 0;
    }
    return SQLITE_OK;
}

static int frames_at_end(sqlite3_vtab_cursor *cursor) {
    return ((struct frames_cursor *)cursor)->callsite == 0;
}

static struct sql_value frames_value(const struct frames_cursor *c, int column,
                                     struct buffer *scratch) {
    const struct catalog *catalog = c->catalog;
    uint32_t id = catalog->callsites.at[c->callsite].frame;
    const struct frame *frame = &catalog->frames.at[id];
    struct symbol symbol = frame_symbol(catalog, frame, c->inlined);
    switch (column) {
    case COLUMN_NAME:
        function_format(scratch, catalog, id, c->inlined);
        return sql_text(buffer_text(scratch));
    case COLUMN_FILE:
        return sql_label(catalog_text(catalog, symbol.file).at);
    case COLUMN_MAPPING:
        return sql_label(catalog_text(catalog, catalog->mappings.at[frame->mapping].name).at);
    case COLUMN_LINE:
        return symbol.line ? sql_integer(symbol.line) : SQL_NULL;
    default:
        return sql_integer(column == COLUMN_DEPTH ? c->depth : c->argument);
    }
}

static int frames_column(sqlite3_vtab_cursor *cursor, sqlite3_context *context, int column) {
    struct buffer scratch = {0};
    set_result(context, frames_value((struct frames_cursor *)cursor, column, &scratch), &scratch);
    return SQLITE_OK;
}

static int frames_row_id(sqlite3_vtab_cursor *cursor, sqlite3_int64 *id) {
    *id = ((struct frames_cursor *)cursor)->depth;
    return SQLITE_OK;
}

int register_stack_frames(sqlite3 *db, struct catalog *catalog) {
    static const sqlite3_module MODULE = {
        .xConnect = frames_connect,
        .xBestIndex = frames_plan,
        .xDisconnect = frames_disconnect,
        .xOpen = frames_open,
        .xClose = frames_close,
        .xFilter = frames_start,
        .xNext = frames_next,
        .xEof = frames_at_end,
        .xColumn = frames_column,
        .xRowid = frames_row_id,
    };
    return sqlite3_create_module(db, STACK_FRAMES_NAME, &MODULE, catalog);
}
