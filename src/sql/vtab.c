#include "sql/vtab.h"

#include <math.h>

#include "model/names.h"
#include "sql/relatives.h"
#include "sql/view.h"
#include "store/samples.h"
#include "store/spans.h"

// What a module is made from. A table function has the columns of `slice`, and then its argument.
struct table_source {
    struct view view;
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
    row_vec relatives;
    int64_t argument;
};

static int report(sqlite3_vtab *vtab, const char *message) {
    sqlite3_free(vtab->zErrMsg);
    vtab->zErrMsg = sqlite3_mprintf("%s", message);
    return SQLITE_ERROR;
}

static bool is_text(enum sql_type type) {
    return type == SQL_NAME || type == SQL_STRING || type == SQL_TEXT || type == SQL_OTHER_TEXT;
}

static int vtab_connect(sqlite3 *db, void *source_, int argc, const char *const *argv,
                        sqlite3_vtab **vtab, char **message) {
    (void)argc, (void)argv, (void)message;
    struct table_source *source = source_;
    SCOPED(buffer_deinit) struct buffer sql = {0};
    for (const struct sql_column *c = source->view.spec->columns; c->name; c++)
        buffer_printf(&sql, "%s\"%s\" %s", sql.count ? ", " : "CREATE TABLE x(", c->name,
                      is_text(c->type)            ? "TEXT"
                      : c->type == SQL_OTHER_REAL ? "REAL"
                                                  : "INTEGER");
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

// Planning. A plan is two letters for each condition, its column and its operator, with the most
// telling condition first. Its number is the sql_needs of the columns that the query uses.

enum { PLAN_COLUMN_BASE = 'A', MAX_CONDITIONS = 32 };

// SQLite's rowid is -1, and is the first column where that is an id.
static int column_of(const struct view *view, const struct sqlite3_index_constraint *c) {
    return c->iColumn < 0 && view->columns[0].spec->type == SQL_ROW_ID ? 0 : c->iColumn;
}

static bool is_equality(int op) {
    return op == SQLITE_INDEX_CONSTRAINT_EQ || op == SQLITE_INDEX_CONSTRAINT_IS;
}

static bool can_push_down(const struct view *view, sqlite3_index_info *info, int i) {
    const struct sqlite3_index_constraint *c = &info->aConstraint[i];
    if (!c->usable || column_of(view, c) < 0 || c->iColumn >= view->column_count)
        return false;
    enum sql_type type = view->columns[column_of(view, c)].spec->type;
    switch (c->op) {
    case SQLITE_INDEX_CONSTRAINT_EQ:
    case SQLITE_INDEX_CONSTRAINT_IS:
        return type <= SQL_TRACE_ID &&
               (!is_text(type) || strcasecmp(sqlite3_vtab_collation(info, i), "BINARY") == 0);
    case SQLITE_INDEX_CONSTRAINT_LT:
    case SQLITE_INDEX_CONSTRAINT_LE:
    case SQLITE_INDEX_CONSTRAINT_GT:
    case SQLITE_INDEX_CONSTRAINT_GE:
        return type <= SQL_REFERENCE;
    default:
        return false;
    }
}

struct condition {
    int number;   // SQLite's
    double share; // of the rows, that it is expected to leave
};

static int by_share(const void *a_, const void *b_) {
    const struct condition *a = a_, *b = b_;
    return a->share != b->share ? COMPARE(a->share, b->share) : COMPARE(a->number, b->number);
}

static int find_conditions(const struct view *view, sqlite3_index_info *info,
                           struct condition found[MAX_CONDITIONS]) {
    const double range_share = 0.25; // as SQLite assumes for its own tables
    int count = 0;
    for (int i = 0; i < info->nConstraint && count < MAX_CONDITIONS; i++) {
        const struct sqlite3_index_constraint *c = &info->aConstraint[i];
        if (can_push_down(view, info, i))
            found[count++] = (struct condition){
                i, is_equality(c->op) ? 1 / view_distinct_keys(view, column_of(view, c))
                                      : range_share};
    }
    qsort(found, count, sizeof *found, by_share);
    return count;
}

static int plan_scan(const struct view *view, sqlite3_index_info *info) {
    struct condition conditions[MAX_CONDITIONS];
    int count = find_conditions(view, info, conditions);
    char plan[2 * MAX_CONDITIONS + 1], *end = plan;
    double visited = MAX(view_rows(view), 1), rows = visited;
    for (int i = 0; i < count; i++) {
        const struct sqlite3_index_constraint *c = &info->aConstraint[conditions[i].number];
        info->aConstraintUsage[conditions[i].number].argvIndex = i + 1;
        *end++ = (char)(PLAN_COLUMN_BASE + column_of(view, c));
        *end++ = (char)c->op;
        rows *= conditions[i].share;
        if (i == 0 || c->iColumn == view->spec->ts)
            visited *= conditions[i].share;
    }
    *end = '\0';
    info->idxStr = sqlite3_mprintf("%s", plan);
    info->needToFreeIdxStr = true;
    info->estimatedCost = 1 + visited;
    info->estimatedRows = (int64_t)MAX(rows, 1);
    return info->idxStr ? SQLITE_OK : SQLITE_NOMEM;
}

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
    return has_argument ? SQLITE_CONSTRAINT : report(vtab, usage);
}

static int vtab_plan(sqlite3_vtab *base, sqlite3_index_info *info) {
    struct vtab *vtab = (struct vtab *)base;
    const struct view *view = &vtab->source->view;
    info->idxNum = (int)view->spec->needs;
    for (int i = 0; i < view->column_count; i++)
        info->idxNum |= info->colUsed >> i & 1 ? (int)view->columns[i].spec->needs : 0;
    view->store->args_are_wanted |= info->idxNum & NEEDS_ARGS;
    return vtab->source->relation ? plan_function(base, info, view->column_count,
                                                  "the function takes the id of a slice")
                                  : plan_scan(view, info);
}

// Scanning.

static void narrow_to_text(struct scan *scan, int column, sqlite3_value *value) {
    const char *at = (const char *)sqlite3_value_text(value);
    if (!at)
        return;
    struct text text = {at, sqlite3_value_bytes(value)};
    struct trace_id id;
    enum sql_type type = scan->view->columns[column].spec->type;
    if (type == SQL_TEXT) {
        scan_narrow(scan, column, text_key(text), text_key(text));
    } else if (type != SQL_TRACE_ID) {
        uint32_t string = string_pool_find(&scan->view->store->catalog->strings, text);
        scan_narrow(scan, column, string, string || text.size == 0 ? (int64_t)string : -1);
    } else if (trace_id_parse(at, &id)) {
        scan_narrow(scan, column, trace_id_key(id), trace_id_key(id));
    }
}

static void narrow_to_integer(struct scan *scan, int column, int op, int64_t value) {
    bool is_upper = op == SQLITE_INDEX_CONSTRAINT_LT || op == SQLITE_INDEX_CONSTRAINT_LE;
    bool is_lower = op == SQLITE_INDEX_CONSTRAINT_GT || op == SQLITE_INDEX_CONSTRAINT_GE;
    scan_narrow(scan, column,
                is_upper ? INT64_MIN : add_clamped(value, op == SQLITE_INDEX_CONSTRAINT_GT),
                is_lower ? INT64_MAX : subtract_clamped(value, op == SQLITE_INDEX_CONSTRAINT_LT));
}

static void narrow_to_real(struct scan *scan, int column, int op, double value) {
    if (fabs(value) < 0x1p63)
        narrow_to_integer(scan, column, op,
                          (int64_t)(op == SQLITE_INDEX_CONSTRAINT_LT ? ceil(value) : floor(value)));
}

// A value of another type than the column's narrows nothing, since SQLite may convert either.
static void narrow(struct scan *scan, int column, int op, sqlite3_value *value) {
    enum sql_type wanted = scan->view->columns[column].spec->type;
    int type = sqlite3_value_type(value);
    if (type == SQLITE_NULL && op != SQLITE_INDEX_CONSTRAINT_IS)
        scan_narrow(scan, column, 1, 0);
    else if (type == SQLITE_INTEGER && !is_text(wanted))
        narrow_to_integer(scan, column, op, sqlite3_value_int64(value));
    else if (type == SQLITE_FLOAT && !is_text(wanted))
        narrow_to_real(scan, column, op, sqlite3_value_double(value));
    else if (type == SQLITE_TEXT && (is_text(wanted) || wanted == SQL_TRACE_ID))
        narrow_to_text(scan, column, value);
}

static bool start_function(struct vtab_cursor *cursor, struct table_source *source,
                           sqlite3_value *argument, struct error *err) {
    row_vec *rows = &cursor->relatives;
    cursor->argument = sqlite3_value_int64(argument);
    rows->count = 0;
    if (cursor->argument < 1 || cursor->argument > view_rows(&source->view))
        return true;
    if (!list_relatives(source->view.store, source->relation, &source->children, cursor->argument,
                        rows, err))
        return false;
    if (rows->count)
        scan_start_listed(&cursor->scan, (struct row_list){rows->at, rows->at + rows->count});
    return true;
}

static int vtab_start(sqlite3_vtab_cursor *base, int needs, const char *plan, int argc,
                      sqlite3_value **argv) {
    struct vtab_cursor *cursor = (struct vtab_cursor *)base;
    struct table_source *source = ((struct vtab *)base->pVtab)->source;
    struct error err;
    err.failed = false; // a join comes here for each row, too often to clear the message
    if ((needs & NEEDS_LINKS && !store_link_spans(source->view.store, &err)) ||
        (needs & NEEDS_SAMPLE_LINKS && !store_link_samples(source->view.store, &err)))
        return report(base->pVtab, err.message);
    scan_reset(&cursor->scan, &source->view);
    for (int i = 0; i < argc && !source->relation; i++, plan += 2)
        narrow(&cursor->scan, plan[0] - PLAN_COLUMN_BASE, plan[1], argv[i]);
    bool ok = source->relation ? start_function(cursor, source, argv[0], &err)
                               : scan_start(&cursor->scan, &err);
    return ok ? SQLITE_OK : report(base->pVtab, err.message);
}

static int vtab_open(sqlite3_vtab *vtab, sqlite3_vtab_cursor **cursor) {
    (void)vtab;
    *cursor = &NEW(struct vtab_cursor)->base;
    return SQLITE_OK;
}

static int vtab_close(sqlite3_vtab_cursor *cursor) {
    vec_deinit(&((struct vtab_cursor *)cursor)->relatives);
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
    const struct vtab_cursor *cursor = (struct vtab_cursor *)base;
    if (likely(column < cursor->scan.view->column_count))
        view_result(&cursor->scan.view->columns[column], cursor->scan.row, context);
    else
        sqlite3_result_int64(context, cursor->argument);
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
};

static void free_source(void *source_) {
    struct table_source *source = source_;
    view_deinit(&source->view);
    index_deinit(&source->children);
    free(source);
}

static int add_module(sqlite3 *db, struct store *store, const struct sql_table *spec,
                      const struct relation *relation) {
    struct table_source *source = NEW(struct table_source);
    view_init(&source->view, spec, store);
    source->relation = relation;
    return sqlite3_create_module_v2(db, relation ? relation->name : spec->name, &MODULE, source,
                                    free_source);
}

int register_tables(sqlite3 *db, struct store *store) {
    const struct sql_table *slices = &EVENT_TABLES[0];
    int status = SQLITE_OK;
    for (const struct sql_table *spec = EVENT_TABLES; spec->name && !status; spec++)
        status = add_module(db, store, spec, NULL);
    for (const struct sql_table *spec = CATALOG_TABLES; spec->name && !status; spec++)
        status = add_module(db, store, spec, NULL);
    for (const struct relation *relation = RELATIONS; relation->name && !status; relation++)
        status = add_module(db, store, slices, relation);
    return status;
}
