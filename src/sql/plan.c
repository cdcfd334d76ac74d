#include "sql/plan.h"

#include "sql/grouping.h"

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
    const struct bound_column *column = &bound->columns[column_of(c)];
    enum sql_type type = column->spec->type;
    switch (c->op) {
    case PLAN_START_HINT:
        return column == bound->ts || column == bound->dur;
    case PLAN_HINT:
        return column == bound->arg_sets ||
               (bound->ts && bound->dur && (column == bound->ts || column == bound->dur));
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
        return can_filter(column, c->op);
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

static double share_of(const struct bound_table *bound, const struct sqlite3_index_constraint *c) {
    const double range_share = 0.25; // as SQLite assumes for its own tables
    const struct bound_column *column = &bound->columns[column_of(c)];
    if (is_hint(c->op) && column != bound->arg_sets)
        return column == bound->ts ? range_share : 1;
    return is_equality(c->op) || c->op == PLAN_HINT ? 1 / bound_distinct_keys(bound, column_of(c))
                                                    : range_share;
}

static int find_conditions(const struct bound_table *bound, sqlite3_index_info *info,
                           struct condition found[MAX_CONDITIONS]) {
    int count = 0;
    for (int i = 0; i < MIN(info->nConstraint, MAX_CONDITIONS); i++)
        if (can_push_down(bound, info, i))
            found[count++] = (struct condition){i, share_of(bound, &info->aConstraint[i])};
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

static bool is_constant_glob(sqlite3_index_info *info, int number) {
    sqlite3_value *pattern;
    return info->aConstraint[number].op == SQLITE_INDEX_CONSTRAINT_GLOB &&
           sqlite3_vtab_rhs_value(info, number, &pattern) == SQLITE_OK &&
           sqlite3_value_type(pattern) == SQLITE_TEXT;
}

struct planner {
    const struct bound_table *bound;
    sqlite3_index_info *info;
    char steps[2 * MAX_CONDITIONS + 3];
    int step_count;
    double visited, rows;
    bool has_equality, has_list, has_arg;
    bool merges_list; // see can_merge_list
    // What other rows give, as in a join or a subquery: any condition, and the limits of time.
    bool is_repeated, has_earliest, has_latest;
};

static void add_step(struct planner *p, int column, int op) {
    char *step = &p->steps[2 * (size_t)p->step_count++];
    step[0] = (char)(PLAN_COLUMN_BASE + column);
    step[1] = (char)op;
}

static void note_repetition(struct planner *p, const struct bound_column *column, int op) {
    p->is_repeated = true;
    if (column != p->bound->ts)
        return;
    p->has_earliest |= op != SQLITE_INDEX_CONSTRAINT_LT && op != SQLITE_INDEX_CONSTRAINT_LE &&
                       op != PLAN_START_HINT;
    p->has_latest |=
        op != SQLITE_INDEX_CONSTRAINT_GT && op != SQLITE_INDEX_CONSTRAINT_GE && op != PLAN_HINT;
}

static void add_condition(struct planner *p, struct condition condition) {
    const struct sqlite3_index_constraint *c = &p->info->aConstraint[condition.number];
    const struct bound_column *column = &p->bound->columns[column_of(c)];
    // Given a list value by value, SQLite would check each row by the column's affinity, where the
    // list's should count too.
    bool is_list = (p->merges_list || is_text_type(column->spec->type)) &&
                   sqlite3_vtab_in(p->info, condition.number, -1);
    if (is_list && (p->has_list || (p->merges_list && p->has_equality)))
        return;
    p->has_list |= is_list && sqlite3_vtab_in(p->info, condition.number, true);
    p->has_equality |= is_equality(c->op);
    p->has_arg |= c->op == PLAN_HINT && column == p->bound->arg_sets;
    sqlite3_value *constant;
    if (!is_list && sqlite3_vtab_rhs_value(p->info, condition.number, &constant) != SQLITE_OK)
        note_repetition(p, column, c->op);
    p->rows *= condition.share;
    if (p->step_count == 0 || column == p->bound->ts)
        p->visited *= condition.share;
    add_step(p, column_of(c), is_list ? PLAN_LIST : c->op);
    p->info->aConstraintUsage[condition.number] = (struct sqlite3_index_constraint_usage){
        p->step_count, is_hint(c->op) || (!is_list && is_exact(p->bound, column_of(c), c->op))};
}

// By time, and perhaps then by id in the same direction.
static bool wants_time_order(const struct planner *p) {
    const struct sqlite3_index_orderby *by = p->info->aOrderBy;
    const struct bound_column *ts = p->bound->ts, *columns = p->bound->columns;
    if (!ts || p->info->nOrderBy == 0 || by[0].iColumn != ts - columns ||
        !(ts->is_number || p->has_earliest || p->has_latest)) // which leave out NULL
        return false;
    return p->info->nOrderBy == 1 || (p->info->nOrderBy == 2 && by[1].iColumn == 0 &&
                                      columns->spec->type == SQL_ROW_ID && by[1].desc == by->desc);
}

// SQLite gives up an order if it goes through a list value by value. So where the nearest row in
// time is wanted, the scan takes the list whole, or leaves it to SQLite if an equality tells more.
static bool can_merge_list(struct planner p, const struct condition *conditions, int count) {
    for (int i = 0; i < count; i++) {
        const struct sqlite3_index_constraint *c = &p.info->aConstraint[conditions[i].number];
        const struct bound_column *column = &p.bound->columns[column_of(c)];
        bool has_keys = is_exact(p.bound, column_of(c), c->op) ||
                        (is_text_type(column->spec->type) && column->spec->type != SQL_TEXT);
        sqlite3_value *constant;
        if (sqlite3_vtab_in(p.info, conditions[i].number, -1)) {
            if (!has_keys || column == p.bound->ts || column->spec->type == SQL_ROW_ID)
                return false;
        } else if (c->op == PLAN_HINT) { // it has an index of its own
            return false;
        } else if (sqlite3_vtab_rhs_value(p.info, conditions[i].number, &constant) != SQLITE_OK) {
            note_repetition(&p, column, c->op);
        }
    }
    return (p.has_earliest || p.has_latest) && wants_time_order(&p);
}

static bool wants_groups(const struct planner *p) {
    const struct sqlite3_index_orderby *by = p->info->aOrderBy;
    return p->info->nOrderBy == 1 && sqlite3_vtab_distinct(p->info) && !by->desc &&
           by->iColumn >= 0 && by->iColumn < p->bound->column_count &&
           can_group_by(p->bound->columns[by->iColumn].spec);
}

// A scan that runs once leaves a plain ORDER BY to SQLite, which needs no index for it. One that is
// repeated gives an order of time, so that a LIMIT or a min() can stop at its first rows.
static void plan_order(struct planner *p) {
    const struct sqlite3_index_orderby *by = p->info->aOrderBy;
    if (p->is_repeated && (!p->has_list || p->merges_list) && !p->has_arg && wants_time_order(p))
        add_step(p, by->iColumn, by->desc ? PLAN_LATEST_FIRST : PLAN_EARLIEST_FIRST);
    else if (!p->is_repeated && wants_groups(p))
        add_step(p, by->iColumn, PLAN_GROUPED);
    else
        return;
    p->info->orderByConsumed = true;
}

// Few rows are near one moment. A search that can stop early is to go by a track if it can, or it
// would pass over the rows of busier ones.
static void estimate(struct planner *p) {
    const double rows_near_a_moment = 16;
    bool stops_early = p->info->orderByConsumed && p->has_equality;
    if (stops_early ? p->has_earliest || p->has_latest : p->has_earliest && p->has_latest) {
        p->visited = MIN(p->visited, stops_early ? 1 : rows_near_a_moment);
        p->rows = MIN(p->rows, p->visited);
    }
    p->info->estimatedCost = 1 + p->visited;
    p->info->estimatedRows = (int64_t)MAX(p->rows, 1);
}

int plan_scan(const struct bound_table *bound, sqlite3_index_info *info) {
    struct condition conditions[MAX_CONDITIONS];
    int count = find_conditions(bound, info, conditions);
    if (count && plan_lookup(bound, info, conditions))
        return SQLITE_OK;
    struct planner p = {bound, info};
    p.visited = p.rows = MAX(bound_rows(bound), 1);
    p.merges_list = can_merge_list(p, conditions, count);
    for (int i = 0; i < count; i++)
        add_condition(&p, conditions[i]);
    if (count == 1 &&
        is_constant_glob(info, conditions->number)) // the dictionary filter then sees every row
        info->aConstraintUsage[conditions->number].omit = true;
    plan_order(&p);
    estimate(&p);
    info->idxStr = sqlite3_mprintf("%s", p.steps);
    info->needToFreeIdxStr = true;
    return info->idxStr ? SQLITE_OK : SQLITE_NOMEM;
}
