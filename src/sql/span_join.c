#include "sql/span_join.h"

#include <inttypes.h>
#include <pthread.h>

#include "sql/query_table.h"
#include "sql/tokens.h"

enum { LEFT, RIGHT, SIDES };
// A side's query gives these, and then its other columns.
enum { TS, DUR, PARTITION, OTHERS };

static const struct join_kind {
    const char *name;
    bool keeps[SIDES]; // the time in which only that side has a span
} KINDS[] = {
    {"span_join", {false, false}},
    {"span_left_join", {true, false}},
    {"span_outer_join", {true, true}},
};

struct side {
    char *table, *partition; // the second may be NULL
    struct buffer query;
    int other_columns;
};

struct span_join {
    struct query_source source;
    const struct join_kind *kind;
    struct side sides[SIDES];
    struct buffer declaration;
    VEC(char *) columns; // but for the first three
};

// One that never ended takes no time.
struct span {
    int64_t partition, ts, end, row;
    bool is_unfinished;
};

struct spans {
    const struct span *at, *end;
};

struct piece {
    int64_t ts, dur, rows[SIDES]; // 0 for no row
};

struct joiner {
    const struct span_join *join;
    sqlite3 *db;
    VEC(struct span) spans[SIDES];
    VEC(struct piece) pieces; // of one partition
    sqlite3_stmt *insert;
    uint64_t inserted;
};

// Reading the sides.

static int by_place(const void *a_, const void *b_, void *unused) {
    (void)unused;
    const struct span *a = a_, *b = b_;
    return COMPARE(a->partition, b->partition)
               ?: COMPARE(a->ts, b->ts) ?: COMPARE(a->end, b->end) ?: COMPARE(a->row, b->row);
}

static bool read_integer(const struct side *side, sqlite3_stmt *row, int column, int64_t *value,
                         struct error *err) {
    int type = sqlite3_column_type(row, column);
    *value = sqlite3_column_int64(row, column);
    return type == SQLITE_INTEGER ||
           (type == SQLITE_FLOAT && sqlite3_column_double(row, column) == (double)*value) ||
           fail(err, "%s of %s must be an integer, and is %s", sqlite3_column_name(row, column),
                side->table, (const char *)sqlite3_column_text(row, column) ?: "NULL");
}

static bool read_span(const struct side *side, sqlite3_stmt *row, struct span *span,
                      struct error *err) {
    int64_t dur;
    if (!read_integer(side, row, TS, &span->ts, err) || !read_integer(side, row, DUR, &dur, err) ||
        !read_integer(side, row, PARTITION, &span->partition, err))
        return false;
    span->end = add_clamped(span->ts, MAX(dur, 0));
    span->is_unfinished = dur == -1;
    return dur >= -1 || fail(err, "the span of %s at ts %" PRId64 " has a dur of %" PRId64,
                             side->table, span->ts, dur);
}

static bool refuse_overlap(const struct side *side, const struct span *later, struct error *err) {
    SCOPED(buffer_deinit) struct buffer where = {0};
    if (side->partition)
        buffer_printf(&where, " where %s is %" PRId64, side->partition, later->partition);
    return fail(err,
                "the spans of %s at ts %" PRId64 " and %" PRId64 " overlap%s; a span join needs "
                "spans that do not, such as those of one track and depth",
                side->table, later[-1].ts, later->ts, buffer_string(&where));
}

static bool read_side(struct joiner *j, int number, sqlite3 *kept, struct error *err) {
    const struct side *side = &j->join->sides[number];
    SCOPED(statement_deinit) struct statement query = {0};
    SCOPED(finalize_statement) sqlite3_stmt *insert = NULL;
    if (!prepare_query(j->db, side->query.at, &query, err) ||
        !make_rows_table(kept, number == LEFT ? "l" : "r", OTHERS + side->other_columns, &insert,
                         err))
        return false;
    int status;
    while ((status = sqlite3_step(query.run)) == SQLITE_ROW) {
        struct span span = {.row = (int64_t)j->spans[number].count + 1};
        if (sqlite3_column_type(query.run, PARTITION) == SQLITE_NULL)
            continue;
        if (!read_span(side, query.run, &span, err) || !copy_row(insert, query.run, err))
            return false;
        *vec_add(&j->spans[number]) = span;
    }
    if (!sqlite_ok(j->db, status, err))
        return false;
    vec_sort(&j->spans[number], by_place, NULL);
    vec_each (span, &j->spans[number])
        if (span > j->spans[number].at && span[-1].partition == span->partition &&
            span[-1].end > span->ts)
            return refuse_overlap(side, span, err);
    return true;
}

// Joining.

static const struct span *first_not_before(struct spans spans, int64_t ts) {
    while (spans.at < spans.end) {
        const struct span *middle = spans.at + (spans.end - spans.at) / 2;
        if (middle->ts < ts && middle->end <= ts)
            spans.at = middle + 1;
        else
            spans.end = middle;
    }
    return spans.at;
}

static void add_piece(struct joiner *j, int side, const struct span *own, const struct span *other,
                      int64_t ts, int64_t end) {
    bool is_unfinished = own->is_unfinished || (other && other->is_unfinished);
    struct piece piece = {ts, is_unfinished ? -1 : end - ts};
    piece.rows[side] = own->row;
    piece.rows[!side] = other ? other->row : 0;
    *vec_add(&j->pieces) = piece;
}

// Cuts each span of one side where those of the other begin and end.
static void cut_side(struct joiner *j, const struct spans spans[SIDES], int side, bool adds_pairs) {
    bool adds_rest = j->join->kind->keeps[side];
    for (const struct span *own = spans[side].at; own < spans[side].end; own++) {
        const struct span *first = first_not_before(spans[!side], own->ts), *other = first;
        int64_t done = own->ts;
        for (; other < spans[!side].end && (other->ts < own->end || other->ts == own->ts);
             other++) {
            if (adds_rest && done < other->ts)
                add_piece(j, side, own, NULL, done, other->ts);
            done = MIN(own->end, other->end);
            if (adds_pairs)
                add_piece(j, side, own, other, MAX(own->ts, other->ts), done);
        }
        if (adds_rest && (done < own->end || other == first))
            add_piece(j, side, own, NULL, done, own->end);
    }
}

static int by_time(const void *a_, const void *b_, void *unused) {
    (void)unused;
    const struct piece *a = a_, *b = b_;
    return COMPARE(a->ts, b->ts) ?: COMPARE(a->dur, b->dur)
        ?: COMPARE(a->rows[LEFT], b->rows[LEFT]) ?: COMPARE(a->rows[RIGHT], b->rows[RIGHT]);
}

// The user's connection can tell of an interrupt only when it runs something.
static bool may_go_on(struct joiner *j, struct error *err) {
    enum { ROWS_BETWEEN_CHECKS = 4096 };
    return ++j->inserted % ROWS_BETWEEN_CHECKS ||
           sqlite_ok(j->db, sqlite3_exec(j->db, "SELECT 1", NULL, NULL, NULL), err);
}

// A side that is in every partition is only searched, unless all of it is kept.
static bool join_partition(struct joiner *j, const struct spans spans[SIDES], int64_t partition,
                           struct error *err) {
    const bool *keeps = j->join->kind->keeps;
    int first = keeps[LEFT] || j->join->sides[LEFT].partition ? LEFT : RIGHT;
    j->pieces.count = 0;
    cut_side(j, spans, first, true);
    if (keeps[RIGHT])
        cut_side(j, spans, RIGHT, false);
    vec_sort(&j->pieces, by_time, NULL);
    vec_each (piece, &j->pieces) {
        int64_t values[] = {piece->ts, piece->dur, partition, piece->rows[LEFT],
                            piece->rows[RIGHT]};
        for (size_t i = 0; i < COUNT_OF(values); i++)
            sqlite3_bind_int64(j->insert, (int)i + 1, values[i]);
        if (!run_insert(j->insert, err) || !may_go_on(j, err))
            return false;
    }
    return true;
}

static const char *partition_of(const struct span_join *join) {
    return join->sides[LEFT].partition ?: join->sides[RIGHT].partition;
}

static bool join_partitions(struct joiner *j, struct error *err) {
    struct spans spans[SIDES];
    const struct span *ends[SIDES];
    for (int s = 0; s < SIDES; s++) {
        vec_reserve(&j->spans[s], 1);
        ends[s] = j->spans[s].at + j->spans[s].count;
        spans[s] =
            (struct spans){j->spans[s].at, j->join->sides[s].partition ? j->spans[s].at : ends[s]};
    }
    if (!partition_of(j->join))
        return join_partition(j, spans, 0, err);
    while (spans[LEFT].end < ends[LEFT] || spans[RIGHT].end < ends[RIGHT]) {
        int64_t partition = INT64_MAX;
        for (int s = 0; s < SIDES; s++)
            if (spans[s].end < ends[s])
                partition = MIN(partition, spans[s].end->partition);
        for (int s = 0; s < SIDES; s++) {
            spans[s].at = j->join->sides[s].partition ? spans[s].end : spans[s].at;
            while (spans[s].end < ends[s] && spans[s].end->partition == partition)
                spans[s].end++;
        }
        if (!join_partition(j, spans, partition, err))
            return false;
    }
    return true;
}

static bool prepare_insert(struct joiner *j, sqlite3 *kept, struct error *err) {
    SCOPED(finalize_statement) sqlite3_stmt *unused = NULL;
    SCOPED(buffer_deinit) struct buffer sql = {0};
    buffer_printf(&sql, "INSERT INTO " KEPT_ROWS " SELECT ?1, ?2%s",
                  partition_of(j->join) ? ", ?3" : "");
    for (int s = 0; s < SIDES; s++)
        for (int i = 0; i < j->join->sides[s].other_columns; i++)
            buffer_printf(&sql, ", %c.c%d", s == LEFT ? 'l' : 'r', OTHERS + i);
    buffer_add_string(&sql,
                      " FROM (SELECT 1) LEFT JOIN l ON l.rowid = ?4 LEFT JOIN r ON r.rowid = ?5");
    return make_rows_table(kept, KEPT_ROWS, j->join->source.column_count, &unused, err) &&
           sqlite_ok(kept, sqlite3_prepare_v2(kept, buffer_string(&sql), -1, &j->insert, NULL),
                     err);
}

static bool fill(const struct query_source *source, sqlite3 *db, sqlite3 *kept, struct error *err) {
    struct joiner j = {(const struct span_join *)source, db};
    bool ok = read_side(&j, LEFT, kept, err) && read_side(&j, RIGHT, kept, err) &&
              prepare_insert(&j, kept, err) && join_partitions(&j, err);
    sqlite3_finalize(j.insert);
    vec_deinit(&j.spans[LEFT]);
    vec_deinit(&j.spans[RIGHT]);
    vec_deinit(&j.pieces);
    return ok;
}

// Making one.

static bool parse_side(struct side *side, const char *argument, struct error *err) {
    struct sql_tokens t;
    tokens_init(&t, argument);
    bool is_partitioned = t.all.count == 3 && token_is(token_at(&t, 1), "partitioned");
    if (is_partitioned)
        side->partition = token_name(token_at(&t, 2));
    if (is_partitioned || t.all.count == 1)
        side->table = token_name(token_at(&t, 0));
    vec_deinit(&t.all);
    return side->table || fail(err, "expected TABLE or TABLE PARTITIONED COLUMN, not %s", argument);
}

static void declare(struct span_join *join, const char *name, const char *type) {
    buffer_add_string(&join->declaration, join->source.column_count++ ? ", " : "");
    add_quoted_name(&join->declaration, name);
    buffer_printf(&join->declaration, " %s", type ?: "");
    join->source.declaration = buffer_string(&join->declaration);
}

static bool add_column(struct span_join *join, struct side *side, const char *name,
                       const char *type, struct error *err) {
    if (token_is_one_of(text_of(name), "ts dur") || token_is(text_of(name), side->partition ?: ""))
        return true;
    bool is_taken = token_is(text_of(name), partition_of(join) ?: "");
    vec_each (column, &join->columns)
        is_taken |= strcasecmp(*column, name) == 0;
    if (is_taken)
        return fail(err, "both %s and %s have a column %s; rename it or leave it out in a view",
                    join->sides[LEFT].table, join->sides[RIGHT].table, name);
    *vec_add(&join->columns) = format_string("%s", name);
    declare(join, name, type);
    buffer_add_string(&side->query, ", ");
    add_quoted_name(&side->query, name);
    side->other_columns++;
    return true;
}

static bool add_side(struct span_join *join, struct side *side, sqlite3 *db, struct error *err) {
    SCOPED(buffer_deinit) struct buffer from = {0};
    buffer_add_string(&from, " FROM ");
    add_quoted_name(&from, side->table);
    SCOPED(free_string) char *all = format_string("SELECT *%s", buffer_string(&from));
    SCOPED(statement_deinit) struct statement query = {0};
    if (!prepare_query(db, all, &query, err))
        return false;
    // `lead(ts) over (...) - ts` leaves the last row of a counter with no duration.
    buffer_printf(&side->query, "SELECT ts, ifnull(dur, 0) AS dur, %s", side->partition ? "" : "0");
    if (side->partition)
        add_quoted_name(&side->query, side->partition);
    for (int i = 0; i < sqlite3_column_count(query.run); i++)
        if (!add_column(join, side, statement_column_name(&query, i),
                        sqlite3_column_decltype(query.run, i), err))
            return false;
    buffer_add_text(&side->query, buffer_text(&from));
    statement_deinit(&query);
    struct error lack = {0};
    return prepare_query(db, buffer_string(&side->query), &query, &lack) ||
           fail(err, "in %s: %s", side->table, lack.message);
}

static bool define(struct span_join *join, sqlite3 *db, int count, const char *const *arguments,
                   struct error *err) {
    struct side *left = &join->sides[LEFT], *right = &join->sides[RIGHT];
    if (count != SIDES)
        return fail(err, "%s takes two tables", join->kind->name);
    if (!parse_side(left, arguments[LEFT], err) || !parse_side(right, arguments[RIGHT], err))
        return false;
    if (left->partition && right->partition && strcasecmp(left->partition, right->partition) != 0)
        return fail(err, "the tables must be partitioned by one column, not by %s and by %s",
                    left->partition, right->partition);
    declare(join, "ts", "INTEGER");
    declare(join, "dur", "INTEGER");
    if (partition_of(join))
        declare(join, partition_of(join), "INTEGER");
    return add_side(join, left, db, err) && add_side(join, right, db, err);
}

static void release(const struct query_source *source) {
    struct span_join *join = (struct span_join *)source;
    for (struct side *side = join->sides; side < join->sides + SIDES; side++) {
        free(side->table);
        free(side->partition);
        buffer_deinit(&side->query);
    }
    vec_each (column, &join->columns)
        free(*column);
    vec_deinit(&join->columns);
    buffer_deinit(&join->declaration);
    free(join);
}

static int join_connect(sqlite3 *db, void *kind, int argc, const char *const *argv,
                        sqlite3_vtab **vtab, char **message) {
    enum { FIRST_ARGUMENT = 3 }; // after the names of the module, the database and the table
    struct span_join *join = NEW(struct span_join);
    join->kind = kind;
    join->source = (struct query_source){join->kind->name, .fill = fill, .release = release};
    struct error err = {0};
    if (define(join, db, argc - FIRST_ARGUMENT, argv + FIRST_ARGUMENT, &err) &&
        sqlite_ok(db, query_table_connect(db, &join->source, vtab), &err))
        return SQLITE_OK;
    *message = sqlite3_mprintf("%s", err.message);
    release(&join->source);
    return SQLITE_ERROR;
}

// If it were join_connect itself, the module would also be a table by its own name.
static int join_create(sqlite3 *db, void *kind, int argc, const char *const *argv,
                       sqlite3_vtab **vtab, char **message) {
    return join_connect(db, kind, argc, argv, vtab, message);
}

static sqlite3_module module;

static void make_module(void) {
    module = query_table_methods();
    module.xCreate = join_create;
    module.xConnect = join_connect;
}

int register_span_joins(sqlite3 *db) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_module);
    int status = SQLITE_OK;
    for (size_t i = 0; i < COUNT_OF(KINDS) && status == SQLITE_OK; i++)
        status = sqlite3_create_module(db, KINDS[i].name, &module, (void *)&KINDS[i]);
    return status;
}
