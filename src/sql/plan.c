// A plan is two letters for each condition, its column and its operator, with the most telling
// condition first, and perhaps one more for a column to group by. A look-up by id has no plan.
#include "sql/plan.h"

#include <math.h>

#include "model/ids.h"
#include "sql/grouping.h"

enum { PLAN_COLUMN_BASE = 'A', MAX_CONDITIONS = 32 };

// Making a plan.

// SQLite's rowid is -1, and is the first column where that is an id.
static int column_of(const struct sqlite3_index_constraint *c) {
    return MAX(c->iColumn, 0);
}

static bool is_equality(int op) {
    return op == SQLITE_INDEX_CONSTRAINT_EQ || op == SQLITE_INDEX_CONSTRAINT_IS;
}

static bool can_push_down(const struct bound_table *bound, sqlite3_index_info *info, int i) {
    const struct sqlite3_index_constraint *c = &info->aConstraint[i];
    if (!c->usable || c->iColumn >= bound->column_count ||
        (c->iColumn < 0 && bound->columns[0].spec->type != SQL_ROW_ID))
        return false;
    enum sql_type type = bound->columns[column_of(c)].spec->type;
    switch (c->op) {
    case SQLITE_INDEX_CONSTRAINT_EQ:
    case SQLITE_INDEX_CONSTRAINT_IS:
        return type <= SQL_TRACE_ID &&
               (!is_text_type(type) || strcasecmp(sqlite3_vtab_collation(info, i), "BINARY") == 0);
    case SQLITE_INDEX_CONSTRAINT_LT:
    case SQLITE_INDEX_CONSTRAINT_LE:
    case SQLITE_INDEX_CONSTRAINT_GT:
    case SQLITE_INDEX_CONSTRAINT_GE:
        return type <= SQL_REFERENCE;
    case SQLITE_INDEX_CONSTRAINT_GLOB:
    case SQLITE_INDEX_CONSTRAINT_LIKE:
        return can_filter(&bound->columns[column_of(c)], c->op);
    default:
        return false;
    }
}

// Whether a scan gives no row that fails the condition, so that SQLite need not check it again.
static bool is_exact(const struct bound_table *bound, int column, int op) {
    const struct sql_column *spec = bound->columns[column].spec;
    return op == SQLITE_INDEX_CONSTRAINT_EQ && spec->type <= SQL_REFERENCE && !spec->value;
}

struct condition {
    int number;   // SQLite's
    double share; // of the rows, that it is expected to leave
};

static int by_share(const void *a_, const void *b_) {
    const struct condition *a = a_, *b = b_;
    return a->share != b->share ? COMPARE(a->share, b->share) : COMPARE(a->number, b->number);
}

static int find_conditions(const struct bound_table *bound, sqlite3_index_info *info,
                           struct condition found[MAX_CONDITIONS]) {
    const double range_share = 0.25; // as SQLite assumes for its own tables
    int count = 0;
    for (int i = 0; i < info->nConstraint && count < MAX_CONDITIONS; i++) {
        const struct sqlite3_index_constraint *c = &info->aConstraint[i];
        if (can_push_down(bound, info, i))
            found[count++] = (struct condition){
                i, is_equality(c->op) ? 1 / bound_distinct_keys(bound, column_of(c)) : range_share};
    }
    qsort(found, count, sizeof *found, by_share);
    return count;
}

// Joins go by id above all, so this leaves SQLite nothing to check again.
static bool plan_lookup(const struct bound_table *bound, sqlite3_index_info *info,
                        const struct condition *best) {
    const struct sqlite3_index_constraint *c = &info->aConstraint[best->number];
    if (bound->columns[column_of(c)].spec->type != SQL_ROW_ID || !is_equality(c->op))
        return false;
    info->aConstraintUsage[best->number] = (struct sqlite3_index_constraint_usage){1, true};
    info->estimatedCost = info->estimatedRows = 1;
    return true;
}

// A plain ORDER BY is left to SQLite, which has less to do if there is a LIMIT.
static bool plan_grouping(const struct bound_table *bound, sqlite3_index_info *info) {
    const struct sqlite3_index_orderby *by = info->aOrderBy;
    sqlite3_value *constant;
    for (int i = 0; i < info->nConstraint;
         i++) // or it is a join's inner loop, where no order helps
        if (info->aConstraintUsage[i].argvIndex &&
            sqlite3_vtab_rhs_value(info, i, &constant) != SQLITE_OK)
            return false;
    info->orderByConsumed = info->nOrderBy == 1 && sqlite3_vtab_distinct(info) && !by->desc &&
                            by->iColumn >= 0 && by->iColumn < bound->column_count &&
                            can_group_by(bound->columns[by->iColumn].spec);
    return info->orderByConsumed;
}

static bool is_constant_glob(sqlite3_index_info *info, int number) {
    sqlite3_value *pattern;
    return info->aConstraint[number].op == SQLITE_INDEX_CONSTRAINT_GLOB &&
           sqlite3_vtab_rhs_value(info, number, &pattern) == SQLITE_OK &&
           sqlite3_value_type(pattern) == SQLITE_TEXT;
}

int plan_scan(const struct bound_table *bound, sqlite3_index_info *info) {
    struct condition conditions[MAX_CONDITIONS];
    int count = find_conditions(bound, info, conditions);
    if (count && plan_lookup(bound, info, conditions))
        return SQLITE_OK;
    char plan[2 * MAX_CONDITIONS + 2], *end = plan;
    double visited = MAX(bound_rows(bound), 1), rows = visited;
    for (int i = 0; i < count; i++) {
        const struct sqlite3_index_constraint *c = &info->aConstraint[conditions[i].number];
        info->aConstraintUsage[conditions[i].number] =
            (struct sqlite3_index_constraint_usage){i + 1, is_exact(bound, column_of(c), c->op)};
        *end++ = (char)(PLAN_COLUMN_BASE + column_of(c));
        *end++ = (char)c->op;
        rows *= conditions[i].share;
        if (i == 0 || c->iColumn == bound->spec->ts)
            visited *= conditions[i].share;
    }
    if (count == 1 &&
        is_constant_glob(info, conditions->number)) // the dictionary filter then sees every row
        info->aConstraintUsage[conditions->number].omit = true;
    if (plan_grouping(bound, info))
        *end++ = (char)(PLAN_COLUMN_BASE + info->aOrderBy->iColumn);
    *end = '\0';
    info->idxStr = sqlite3_mprintf("%s", plan);
    info->needToFreeIdxStr = true;
    info->estimatedCost = 1 + visited;
    info->estimatedRows = (int64_t)MAX(rows, 1);
    return info->idxStr ? SQLITE_OK : SQLITE_NOMEM;
}

// Following one.

static void narrow_to_text(struct scan *scan, int column, sqlite3_value *value) {
    const char *at = (const char *)sqlite3_value_text(value);
    if (!at)
        return;
    struct text text = {at, sqlite3_value_bytes(value)};
    struct trace_id id;
    enum sql_type type = scan->bound->columns[column].spec->type;
    if (type == SQL_TEXT) {
        scan_narrow(scan, column, text_key(text), text_key(text));
    } else if (type != SQL_TRACE_ID) {
        uint32_t string = string_pool_find(&scan->bound->store->catalog->strings, text);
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

// False if no integer equals the value, as SQLite compares it with a column of integers.
static bool integer_equal_to(sqlite3_value *value, int64_t *integer) {
    int type = sqlite3_value_type(value);
    if (unlikely(type == SQLITE_TEXT)) {
        sqlite3_value *copy = sqlite3_value_dup(value); // the query may use it again, as text
        bool is_equal = copy && sqlite3_value_numeric_type(copy) != SQLITE_TEXT &&
                        integer_equal_to(copy, integer);
        sqlite3_value_free(copy);
        return is_equal;
    }
    *integer = type == SQLITE_INTEGER || type == SQLITE_FLOAT ? sqlite3_value_int64(value) : 0;
    return type == SQLITE_INTEGER ||
           (type == SQLITE_FLOAT && (double)*integer == sqlite3_value_double(value) &&
            *integer != INT64_MAX);
}

static void narrow_exactly(struct scan *scan, int column, sqlite3_value *value) {
    int64_t key;
    if (integer_equal_to(value, &key) &&
        (key || scan->bound->columns[column].spec->type != SQL_REFERENCE))
        scan_narrow(scan, column, key, key);
    else
        scan_narrow(scan, column, 1, 0);
}

// A value of another type than the column's narrows nothing, since SQLite may convert either.
static void narrow(struct scan *scan, int column, int op, sqlite3_value *value) {
    enum sql_type wanted = scan->bound->columns[column].spec->type;
    int type = sqlite3_value_type(value);
    if (type == SQLITE_TEXT && !scan->dictionary_filter.column &&
        can_filter(&scan->bound->columns[column], op))
        dictionary_filter_set(
            &scan->dictionary_filter, &scan->bound->columns[column], op,
            (struct text){(const char *)sqlite3_value_text(value), sqlite3_value_bytes(value)});
    if (op == SQLITE_INDEX_CONSTRAINT_GLOB || op == SQLITE_INDEX_CONSTRAINT_LIKE)
        return;
    if (is_exact(scan->bound, column, op))
        narrow_exactly(scan, column, value);
    else if (type == SQLITE_NULL && op != SQLITE_INDEX_CONSTRAINT_IS)
        scan_narrow(scan, column, 1, 0);
    else if (type == SQLITE_INTEGER && !is_text_type(wanted))
        narrow_to_integer(scan, column, op, sqlite3_value_int64(value));
    else if (type == SQLITE_FLOAT && !is_text_type(wanted))
        narrow_to_real(scan, column, op, sqlite3_value_double(value));
    else if (type == SQLITE_TEXT && (is_text_type(wanted) || wanted == SQL_TRACE_ID))
        narrow_to_text(scan, column, value);
}

bool plan_start(struct scan *scan, struct bound_table *bound, const char *plan, int argc,
                sqlite3_value **argv, struct index *order, struct error *err) {
    int64_t id;
    if (!plan) {
        scan_start_at(scan, bound, integer_equal_to(argv[0], &id) ? id : 0);
        return true;
    }
    scan_reset(scan, bound);
    for (int i = 0; i < argc; i++, plan += 2)
        narrow(scan, plan[0] - PLAN_COLUMN_BASE, plan[1], argv[i]);
    return scan_start(scan, err) &&
           (!*plan || scan_group(scan, *plan - PLAN_COLUMN_BASE, order, err));
}
