// Starts the scan that a plan describes, with the values that SQLite gives for its conditions.
#include <math.h>

#include "model/ids.h"
#include "sql/grouping.h"
#include "sql/hints.h"
#include "sql/plan.h"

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
        dictionary_filter_set(&scan->dictionary_filter, &scan->bound->columns[column], op,
                              text_in(value));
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

struct planned {
    struct bound_table *bound;
    const char *plan;
    int count; // of conditions
    sqlite3_value **values;
};

static int column_at(const struct planned *p, size_t step) {
    return p->plan[2 * step] - PLAN_COLUMN_BASE;
}

// 0 after the last step.
static int op_at(const struct planned *p, size_t step) {
    return p->plan[2 * step] ? (uint8_t)p->plan[2 * step + 1] : 0;
}

static bool is_hint_on(const struct planned *p, int step, const struct bound_column *column) {
    return is_hint(op_at(p, step)) && &p->bound->columns[column_at(p, step)] == column;
}

// Through a view, the sum might be of one table's `ts` and of something else.
static bool is_about_own_end(const struct planned *p, int step, struct hint hint) {
    for (int other = 0; other < p->count && is_hint_on(p, step, p->bound->ts); other++)
        if (is_hint_on(p, other, p->bound->dur) &&
            hint_of(p->values[other]).subject == hint.subject)
            return true;
    return false;
}

static void narrow_start(struct scan *scan, const struct planned *p, int step, struct hint hint) {
    if (hint.subject ? !is_about_own_end(p, step, hint) : !is_hint_on(p, step, p->bound->ts))
        return;
    int64_t least_dur = hint.subject ? MIN(p->bound->dur->stored->min, 0) : 0;
    scan_narrow(scan, column_at(p, step), INT64_MIN, subtract_clamped(hint.limit, least_dur));
}

static bool take_hint(struct scan *scan, const struct planned *p, int step, struct error *err) {
    struct hint hint = hint_of(p->values[step]);
    if (hint.kind == HINT_NO_ROWS)
        scan_narrow(scan, column_at(p, step), 1, 0);
    else if (hint.kind == HINT_END && is_about_own_end(p, step, hint))
        scan->least_end = MAX(scan->least_end, hint.limit);
    else if (hint.kind == HINT_START)
        narrow_start(scan, p, step, hint);
    if (hint.kind != HINT_ARG || !is_hint_on(p, step, p->bound->arg_sets))
        return true;
    const struct arg_index *index = bound_arg_index(p->bound, hint.subject, err);
    if (index)
        scan_narrow_to_list(scan, arg_index_find(index, hint.probe));
    return index;
}

// `member` stands for the list, if there is one. NULL lets any row pass that.
static bool narrow_by_plan(struct scan *scan, const struct planned *p, sqlite3_value *member,
                           struct error *err) {
    scan_reset(scan, p->bound);
    for (int step = 0, op; (op = op_at(p, step)); step++) {
        if (op == PLAN_EARLIEST_FIRST || op == PLAN_LATEST_FIRST)
            scan->order = op == PLAN_LATEST_FIRST ? LATEST_FIRST : EARLIEST_FIRST;
        else if (op == PLAN_LIST && member)
            narrow(scan, column_at(p, step), SQLITE_INDEX_CONSTRAINT_EQ, member);
        else if (op < PLAN_HINT)
            narrow(scan, column_at(p, step), op, p->values[step]);
        else if (is_hint(op) && !take_hint(scan, p, step, err))
            return false;
    }
    return true;
}

static bool start_with(struct scan *scan, const struct planned *p, sqlite3_value *member,
                       struct error *err) {
    return narrow_by_plan(scan, p, member, err) && scan_start(scan, err);
}

#define list_each(member, list)                                                                    \
    for (sqlite3_value * member, *rest_ = sqlite3_vtab_in_first(list, &member) ? NULL : member;    \
         rest_; rest_ = sqlite3_vtab_in_next(list, &member) ? NULL : member)

// A number may equal many texts.
static bool has_only_texts(sqlite3_value *list) {
    list_each (member, list) {
        int type = sqlite3_value_type(member);
        if (type == SQLITE_INTEGER || type == SQLITE_FLOAT)
            return false;
    }
    return true;
}

static bool start_on_list(struct scan *scan, const struct planned *p, int step, row_vec *rows,
                          struct error *err) {
    if (!has_only_texts(p->values[step]))
        return start_with(scan, p, NULL, err);
    bool goes_by_hash = p->bound->columns[column_at(p, step)].spec->type == SQL_TEXT;
    SCOPED(map_deinit) struct map hashes = {0}; // two texts with one would give their rows twice
    rows->count = 0;
    list_each (member, p->values[step]) {
        if (sqlite3_value_type(member) != SQLITE_TEXT)
            continue;
        uint64_t hash = text_key(text_in(member));
        if (map_get(&hashes, hash, 0))
            continue;
        map_put(&hashes, hash, 0, goes_by_hash);
        if (!start_with(scan, p, member, err))
            return false;
        for (; scan->row; scan_next(scan))
            *vec_add(rows) = scan->row;
    }
    scan_reset(scan, p->bound);
    if (rows->count)
        scan_start_listed(scan, (struct row_list){rows->at, rows->at + rows->count});
    return true;
}

// False if no row has it. A column of texts has those of the catalog.
static bool key_of(const struct planned *p, int step, sqlite3_value *member, int64_t *key) {
    if (!is_text_type(p->bound->columns[column_at(p, step)].spec->type))
        return integer_equal_to(member, key);
    if (sqlite3_value_type(member) != SQLITE_TEXT)
        return false;
    *key = string_pool_find(&p->bound->store->catalog->strings, text_in(member));
    return *key || !text_in(member).size;
}

static bool start_merging(struct scan *scan, const struct planned *p, int step, scan_parts *parts,
                          struct error *err) {
    int column = column_at(p, step);
    if (is_text_type(p->bound->columns[column].spec->type) && !has_only_texts(p->values[step]))
        return start_with(scan, p, NULL, err);
    parts->count = 0;
    int64_t key;
    list_each (member, p->values[step])
        if (key_of(p, step, member, &key))
            *vec_add(parts) = (struct scan_part){key};
    return narrow_by_plan(scan, p, NULL, err) && scan_start_merged(scan, column, parts, err);
}

bool plan_start(struct scan *scan, struct bound_table *bound, const char *plan, int argc,
                sqlite3_value **argv, struct scan_memory *memory, struct error *err) {
    int64_t id;
    if (!plan) {
        scan_start_at(scan, bound, integer_equal_to(argv[0], &id) ? id : 0);
        return true;
    }
    struct planned p = {bound, plan, argc, argv};
    int list = 0;
    while (list < argc && op_at(&p, list) != PLAN_LIST)
        list++;
    int last = op_at(&p, argc);
    if (list < argc && (last == PLAN_EARLIEST_FIRST || last == PLAN_LATEST_FIRST))
        return start_merging(scan, &p, list, &memory->parts, err);
    if (!(list < argc ? start_on_list(scan, &p, list, &memory->rows, err)
                      : start_with(scan, &p, NULL, err)))
        return false;
    return last != PLAN_GROUPED || scan_group(scan, column_at(&p, argc), &memory->order, err);
}
