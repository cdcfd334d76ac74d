#include "sql/vtab.h"

#include "sql/derived_tables.h"
#include "sql/hints.h"
#include "sql/plan.h"
#include "sql/relatives.h"
#include "store/samples.h"
#include "store/spans.h"

// What a module is made from. A table function has the columns of `slice`, and then its argument.
struct table_source {
    struct bound_table bound;
    const struct relation *relation;
    struct index children;
};

struct vtab {
    sqlite3_vtab base;
    struct table_source *source;
};

struct vtab_cursor {
    sqlite3_vtab_cursor base;
    struct scan scan;
    struct scan_memory memory;
    int64_t argument;
};

int vtab_fail(sqlite3_vtab *vtab, const char *message) {
    sqlite3_free(vtab->zErrMsg);
    vtab->zErrMsg = sqlite3_mprintf("%s", message);
    return SQLITE_ERROR;
}

// SQLite asks for an order to find min(ts) only if that cannot be NULL.
static const char *declared_type(const struct bound_column *column) {
    if (column == column->table->ts && column->is_number)
        return "INTEGER NOT NULL";
    enum sql_type type = column->spec->type;
    return is_text_type(type) ? "TEXT" : type == SQL_OTHER_REAL ? "REAL" : "INTEGER";
}

static int vtab_connect(sqlite3 *db, void *source_, int argc, const char *const *argv,
                        sqlite3_vtab **vtab, char **message) {
    (void)argc, (void)argv, (void)message;
    struct table_source *source = source_;
    SCOPED(buffer_deinit) struct buffer sql = {0};
    for (int i = 0; i < source->bound.column_count; i++)
        buffer_printf(&sql, "%s\"%s\" %s", i ? ", " : "CREATE TABLE x(",
                      source->bound.columns[i].spec->name,
                      declared_type(&source->bound.columns[i]));
    buffer_add_string(&sql, source->relation ? ", start_id INTEGER HIDDEN)" : ")");
    int status = sqlite3_declare_vtab(db, buffer_string(&sql));
    if (status != SQLITE_OK)
        return status;
    sqlite3_vtab_config(db, SQLITE_VTAB_INNOCUOUS);
    struct vtab *made = NEW(struct vtab);
    made->source = source;
    *vtab = &made->base;
    return SQLITE_OK;
}

static int vtab_disconnect(sqlite3_vtab *vtab) {
    free(vtab);
    return SQLITE_OK;
}

// Planning. A plan's number is the sql_needs of the columns that the query uses.

int plan_function(sqlite3_vtab *vtab, sqlite3_index_info *info, int argument, const char *usage) {
    enum { TYPICAL_ROWS = 8 };
    bool has_argument = false;
    for (int i = 0; i < info->nConstraint; i++) {
        const struct sqlite3_index_constraint *c = &info->aConstraint[i];
        if (c->iColumn != argument || c->op != SQLITE_INDEX_CONSTRAINT_EQ)
            continue;
        has_argument = true;
        if (!c->usable)
            continue;
        info->aConstraintUsage[i] = (struct sqlite3_index_constraint_usage){1, true};
        info->estimatedCost = info->estimatedRows = TYPICAL_ROWS;
        return SQLITE_OK;
    }
    return has_argument ? SQLITE_CONSTRAINT : vtab_fail(vtab, usage);
}

static int vtab_plan(sqlite3_vtab *base, sqlite3_index_info *info) {
    struct vtab *vtab = (struct vtab *)base;
    const struct bound_table *bound = &vtab->source->bound;
    info->idxNum = (int)bound->spec->needs;
    for (int i = 0; i < bound->column_count; i++)
        info->idxNum |= info->colUsed >> i & 1 ? (int)bound->columns[i].spec->needs : 0;
    if (info->idxNum & NEEDS_ARGS)
        bound->store->args_are_wanted = true;
    return vtab->source->relation ? plan_function(base, info, bound->column_count,
                                                  "the function takes the id of a slice")
                                  : plan_scan(bound, info);
}

// Scanning.

static bool start_function(struct vtab_cursor *cursor, struct table_source *source,
                           sqlite3_value *argument, struct error *err) {
    row_vec *rows = &cursor->memory.rows;
    cursor->argument = sqlite3_value_int64(argument);
    rows->count = 0;
    scan_reset(&cursor->scan, &source->bound);
    if (cursor->argument < 1 || cursor->argument > bound_rows(&source->bound))
        return true;
    if (!list_relatives(source->bound.store, source->relation, &source->children, cursor->argument,
                        rows, err))
        return false;
    if (rows->count)
        scan_start_listed(&cursor->scan, (struct row_list){rows->at, rows->at + rows->count});
    return true;
}

static NOINLINE int start_generally(sqlite3_vtab_cursor *base, int needs, const char *plan,
                                    int argc, sqlite3_value **argv) {
    struct vtab_cursor *cursor = (struct vtab_cursor *)base;
    struct table_source *source = ((struct vtab *)base->pVtab)->source;
    struct error err;
    err.failed = false; // a join comes here for each row, too often to clear the message
    if ((needs & NEEDS_LINKS && !store_link_spans(source->bound.store, &err)) ||
        (needs & NEEDS_SAMPLE_LINKS && !store_link_samples(source->bound.store, &err)))
        return vtab_fail(base->pVtab, err.message);
    bool ok = source->relation ? start_function(cursor, source, argv[0], &err)
                               : plan_start(&cursor->scan, &source->bound, plan, argc, argv,
                                            &cursor->memory, &err);
    return ok ? SQLITE_OK : vtab_fail(base->pVtab, err.message);
}

static int vtab_start(sqlite3_vtab_cursor *base, int needs, const char *plan, int argc,
                      sqlite3_value **argv) {
    struct table_source *source = ((struct vtab *)base->pVtab)->source;
    if (plan || source->relation || needs & ~NEEDS_ARGS ||
        sqlite3_value_type(*argv) != SQLITE_INTEGER)
        return start_generally(base, needs, plan, argc, argv);
    scan_start_at(&((struct vtab_cursor *)base)->scan, &source->bound, sqlite3_value_int64(*argv));
    return SQLITE_OK;
}

static int vtab_open(sqlite3_vtab *vtab, sqlite3_vtab_cursor **cursor) {
    (void)vtab;
    *cursor = &NEW(struct vtab_cursor)->base;
    return SQLITE_OK;
}

static int vtab_close(sqlite3_vtab_cursor *base) {
    struct vtab_cursor *cursor = (struct vtab_cursor *)base;
    vec_deinit(&cursor->memory.rows);
    vec_deinit(&cursor->memory.parts);
    index_deinit(&cursor->memory.order);
    dictionary_filter_deinit(&cursor->scan.dictionary_filter);
    free(cursor);
    return SQLITE_OK;
}

static int vtab_next(sqlite3_vtab_cursor *cursor) {
    scan_next(&((struct vtab_cursor *)cursor)->scan);
    return SQLITE_OK;
}

static int vtab_at_end(sqlite3_vtab_cursor *cursor) {
    return ((struct vtab_cursor *)cursor)->scan.row == 0;
}

static int vtab_column(sqlite3_vtab_cursor *base, sqlite3_context *context, int column) {
    struct vtab_cursor *cursor = (struct vtab_cursor *)base;
    if (likely(column < cursor->scan.bound->column_count)) {
        cursor->scan.read_columns |= 1u << column;
        bound_result(&cursor->scan.bound->columns[column], cursor->scan.row, context);
    } else {
        sqlite3_result_int64(context, cursor->argument);
    }
    return SQLITE_OK;
}

static int vtab_row_id(sqlite3_vtab_cursor *cursor, sqlite3_int64 *id) {
    *id = ((struct vtab_cursor *)cursor)->scan.row;
    return SQLITE_OK;
}

// With no xCreate, each module is a table by its own name.
static const sqlite3_module MODULE = {
    .xConnect = vtab_connect,
    .xBestIndex = vtab_plan,
    .xDisconnect = vtab_disconnect,
    .xOpen = vtab_open,
    .xClose = vtab_close,
    .xFilter = vtab_start,
    .xNext = vtab_next,
    .xEof = vtab_at_end,
    .xColumn = vtab_column,
    .xRowid = vtab_row_id,
    .xFindFunction = find_hint_function,
};

static void free_source(void *source_) {
    struct table_source *source = source_;
    bound_deinit(&source->bound);
    index_deinit(&source->children);
    free(source);
}

static int add_module(sqlite3 *db, struct store *store, const struct sql_table *spec,
                      const struct relation *relation) {
    struct table_source *source = NEW(struct table_source);
    bound_init(&source->bound, spec, store);
    source->relation = relation;
    return sqlite3_create_module_v2(db, relation ? relation->name : spec->name, &MODULE, source,
                                    free_source);
}

int register_tables(sqlite3 *db, struct store *store) {
    const struct sql_table *spans = &EVENT_TABLES[0];
    int status = SQLITE_OK;
    sql_each_table (spec)
        status = status ?: add_module(db, store, spec, NULL);
    for (const struct derived_table *derived = derived_tables(); derived->table.name; derived++)
        status = status ?: add_module(db, store, &derived->table, NULL);
    for (const struct relation *relation = RELATIONS; relation->name && !status; relation++)
        status = add_module(db, store, spans, relation);
    return status;
}
