#include "api/result.h"

#include <weft/read.h>

#include "api/table_column.h"
#include "base/grid.h"
#include "base/workers.h"
#include "pipeline/cancel.h"
#include "sql/derived_tables.h"
#include "sql/listing.h"
#include "sql/statement.h"
#include "sql/tokens.h"

enum { STEPS_BETWEEN_CHECKS = 2000 };
#define BATCH_BYTES (16 * MIB)

struct request {
    struct weft_trace *trace;
    const char *text; // SQL, or the name of a table
    const volatile int *cancel;
    void (*answer)(struct request *request);
    struct weft_result *result;
};

static bool has_column(const void *result, const char *name) {
    const struct weft_result *r = result;
    vec_each (column, &r->columns)
        if (strcmp(column->name, name) == 0)
            return true;
    return false;
}

// Polars and DuckDB refuse two columns of one name.
static void add_column(struct weft_result *r, const char *name, struct census census,
                       const struct bound_column *origin) {
    char *unique = unique_column_name(name, has_column, r);
    *vec_add(&r->columns) = (struct result_column){unique, census, origin};
}

static void clear(struct weft_result *r) {
    vec_each (column, &r->columns)
        free(column->name);
    vec_deinit(&r->columns);
    vec_each (remark, &r->remarks)
        free(*remark);
    vec_deinit(&r->remarks);
    spool_deinit(&r->batches);
    if (r->table)
        bound_deinit(r->table);
    free(r->table);
    r->table = NULL;
}

// ---- Whole tables ----

static const struct sql_table *table_named(struct text name) {
    sql_each_table (table)
        if (token_names(name, table->name))
            return table;
    return NULL;
}

static const struct sql_column *column_of(const struct sql_table *table,
                                          const struct statement *statement, int column) {
    return column_named(table->columns, text_of(statement_column_name(statement, column)));
}

static void start_table(struct request *q, const struct sql_table *table) {
    q->result->table = NEW(struct bound_table);
    bound_init(q->result->table, table, &q->trace->store);
}

static void add_table_column(struct request *q, const struct sql_column *column) {
    struct weft_result *r = q->result;
    const struct sql_table *table = r->table->spec;
    const struct bound_column *origin = &r->table->columns[column - table->columns];
    if (is_cancelled(q->cancel))
        fail(&r->err, CANCELLED);
    if (!r->err.failed &&
        prepare_for_reading(&q->trace->store, table->needs | column->needs, &r->err))
        add_column(r, column->name, table_column_census(origin, trace_names_are_utf8(q->trace)),
                   origin);
}

// The table, if the statement is `select * from t` or `select a, b from t`.
static const struct sql_table *whole_table_of(const struct statement *statement) {
    struct sql_tokens tokens;
    tokens_init(&tokens, sqlite3_sql(statement->written));
    size_t at = 0;
    bool is_plain = token_is(token_at(&tokens, at++), "select");
    do {
        struct text item = token_at(&tokens, at++);
        is_plain &= text_is(item, "*") || token_is_name(item);
    } while (text_is(token_at(&tokens, at++), ","));
    is_plain &= token_is(token_at(&tokens, at - 1), "from") &&
                tokens.all.count == at + 1 + text_is(token_at(&tokens, at + 1), ";");
    const struct sql_table *table = is_plain ? table_named(token_at(&tokens, at)) : NULL;
    free(tokens_finish(&tokens));
    for (int i = 0; table && i < sqlite3_column_count(statement->written); i++)
        table = column_of(table, statement, i) ? table : NULL;
    return table;
}

// ---- Queries ----

static struct any_value value_at(sqlite3_stmt *statement, int column) {
    sqlite3_value *value = sqlite3_column_value(statement, column);
    int type = sqlite3_value_type(value);
    if (type == SQLITE_NULL)
        return any_of(SQL_NULL);
    if (type == SQLITE_INTEGER)
        return (struct any_value){AS_INTEGER, sqlite3_value_int64(value)};
    if (type == SQLITE_FLOAT)
        return any_of(sql_real(sqlite3_value_double(value)));
    struct text text = {sqlite3_value_blob(value), sqlite3_value_bytes(value)};
    if (!text.at && text.size)
        out_of_memory();
    return (struct any_value){type == SQLITE_TEXT ? AS_TEXT : AS_BYTES, .text = text};
}

// For a column with no values to go by, as in SQLite's rules of affinity.
static unsigned declared_kinds(const char *type) {
    return !type                      ? 0
           : strcasestr(type, "INT")  ? 1 << AS_INTEGER
           : strcasestr(type, "TEXT") ? 1 << AS_TEXT
           : strcasestr(type, "REAL") ? 1 << AS_REAL
                                      : 0;
}

// Adds the row, and gives the size of the batch so far.
static size_t take_row(struct weft_result *r, sqlite3_stmt *statement, struct cells *batch) {
    size_t size = 0;
    for (size_t i = 0; i < r->columns.count; i++) {
        struct any_value value = value_at(statement, (int)i);
        census_add(&r->columns.at[i].census, value);
        cells_add(&batch[i], value);
        size += batch[i].words.count + batch[i].bytes.count;
    }
    return size;
}

static void save_batch(struct weft_result *r, struct cells *batch) {
    for (size_t i = 0; i < r->columns.count && batch[i].kinds.count; i++) {
        cells_save(&batch[i], &r->batches);
        cells_clear(&batch[i]);
    }
}

static int take_rows(struct weft_result *r, const struct statement *statement) {
    int status = sqlite3_step(statement->run), columns = sqlite3_column_count(statement->run);
    for (int i = 0; i < columns; i++)
        add_column(r, statement_column_name(statement, i), (struct census){0}, NULL);
    struct cells *batch = allocate_zeroed(columns * sizeof *batch);
    for (; status == SQLITE_ROW && spool_ok(&r->batches, &r->err);
         status = sqlite3_step(statement->run))
        if (take_row(r, statement->run, batch) > BATCH_BYTES || batch->kinds.count == PAGE_ROWS)
            save_batch(r, batch);
    save_batch(r, batch);
    for (int i = 0; i < columns; i++) {
        struct census *census = &r->columns.at[i].census;
        census->kinds = census->kinds ?: declared_kinds(sqlite3_column_decltype(statement->run, i));
        cells_deinit(&batch[i]);
    }
    free(batch);
    return status;
}

static int run_statement(const struct statement *statement, void *request, struct error *err) {
    struct request *q = request;
    int columns = sqlite3_column_count(statement->run);
    if (is_cancelled(q->cancel))
        return fail(err, CANCELLED), SQLITE_INTERRUPT;
    if (columns == 0) {
        q->trace->has_definitions = true;
        int status;
        while ((status = sqlite3_step(statement->run)) == SQLITE_ROW)
            continue;
        return status;
    }
    clear(q->result);
    const struct sql_table *table = q->trace->has_definitions ? NULL : whole_table_of(statement);
    if (!table)
        return take_rows(q->result, statement);
    start_table(q, table);
    for (int i = 0; i < columns; i++)
        add_table_column(q, column_of(table, statement, i));
    return SQLITE_DONE;
}

static int stop_if_cancelled(void *request) {
    struct request *q = request;
    return is_cancelled(q->cancel) && !fail(&q->result->err, CANCELLED);
}

// Some of PerfettoSQL's definitions act when they are prepared, and are never run.
static bool creates_something(const char *sql) {
    struct sql_tokens tokens;
    tokens_init(&tokens, sql);
    bool creates = false;
    vec_each (token, &tokens.all)
        creates |= token_is(*token, "create");
    free(tokens_finish(&tokens));
    return creates;
}

static void answer_with_sql(struct request *q) {
    struct weft_result *r = q->result;
    sqlite3 *db = trace_database(q->trace, &r->err);
    if (!db)
        return;
    q->trace->has_definitions |= creates_something(q->text);
    sqlite3_progress_handler(db, STEPS_BETWEEN_CHECKS, stop_if_cancelled, q);
    database_run_with(db, q->text, "query", run_statement, q, &r->err);
    sqlite3_progress_handler(db, 0, NULL, NULL);
    spool_settle(&r->batches);
    spool_ok(&r->batches, &r->err);
}

static bool is_hidden(struct request *q, const struct sql_table *table) {
    sqlite3 *db = q->trace->has_definitions ? trace_database(q->trace, &q->result->err) : NULL;
    return db && users_own_type(db, table->name);
}

static void answer_with_table(struct request *q) {
    const struct sql_table *table = table_named(text_of(q->text));
    if (table && !is_hidden(q, table)) {
        start_table(q, table);
        for (const struct sql_column *column = table->columns; column->name; column++)
            add_table_column(q, column);
        return;
    }
    char *sql = sqlite3_mprintf("select * from \"%w\"", q->text);
    if (!sql)
        out_of_memory();
    q->text = sql;
    answer_with_sql(q);
    sqlite3_free(sql);
}

// ---- The interface ----

static void answer(void *request) {
    struct request *q = request;
    struct weft_result *r = q->result;
    workers_hire(q->trace->options.job_count);
    q->answer(q);
    if (r->err.failed)
        clear(r);
    vec_each (column, &r->columns)
        if (census_remark(&column->census))
            *vec_add(&r->remarks) = format_string("the column \"%s\" has %s", column->name,
                                                  census_remark(&column->census));
}

static struct weft_result *ask(struct request q) {
    struct weft_result *r = q.result = q.trace ? calloc(1, sizeof *r) : NULL;
    if (!r)
        return NULL;
    r->users = 1;
    if (q.trace->err.failed)
        fail_as(&r->err, &q.trace->err);
    else if (!guard_run(&q.trace->guard, answer, &q, &r->err))
        *r = (struct weft_result){1, r->err};
    if (r->table)
        (r->trace = q.trace)->users++;
    return r;
}

struct weft_result *weft_trace_query(struct weft_trace *trace, const char *sql,
                                     const volatile int *cancel) {
    return ask((struct request){trace, sql, cancel, answer_with_sql});
}

struct weft_result *weft_trace_table(struct weft_trace *trace, const char *name,
                                     const volatile int *cancel) {
    return ask((struct request){trace, name, cancel, answer_with_table});
}

const char *weft_result_error(const struct weft_result *r) {
    return !r ? OUT_OF_MEMORY : r->err.failed ? r->err.message : NULL;
}

const char *weft_result_remark(const struct weft_result *r, size_t index) {
    return r && index < r->remarks.count ? r->remarks.at[index] : NULL;
}

void weft_result_close(struct weft_result *r) {
    if (!r || --r->users)
        return;
    clear(r);
    trace_release(r->trace);
    free(r);
}
