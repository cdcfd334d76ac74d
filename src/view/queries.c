#include "view/queries.h"

#include <inttypes.h>
#include <time.h>

#include "base/clock.h"
#include "base/json_out.h"
#include "sql/database.h"
#include "sql/statement.h"
#include "store/samples.h"
#include "store/spans.h"

#define SQLITE_MEMORY (512 * MIB) // for all queries together
#define LONGEST_VALUE (16 * MIB)
enum { STEPS_BETWEEN_CHECKS = 2000 };

static const struct query_limits USUAL_LIMITS = {60000, 10000, 32 * MIB};

// The limit needs the statistics, which can be switched on only before SQLite starts.
static void start_sqlite(void) {
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 1);
    sqlite3_initialize();
    sqlite3_hard_heap_limit64(SQLITE_MEMORY);
}

void queries_init(struct queries *queries, struct store *store) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_sqlite);
    *queries = (struct queries){store, USUAL_LIMITS, PTHREAD_MUTEX_INITIALIZER};
}

void queries_deinit(struct queries *queries) {
    for (size_t i = 0; i < QUERIES_AT_ONCE; i++)
        database_close(&queries->connections[i].db);
}

bool queries_prepare(struct queries *queries, struct error *err) {
    pthread_mutex_lock(&queries->lock);
    bool ok = store_link_spans(queries->store, err) && store_link_samples(queries->store, err);
    pthread_mutex_unlock(&queries->lock);
    return ok;
}

// Connections.

static int authorize(void *context, int action, const char *first, const char *second,
                     const char *database, const char *trigger) {
    (void)context, (void)database, (void)trigger;
    switch (action) {
    case SQLITE_SELECT:
    case SQLITE_READ:
    case SQLITE_RECURSIVE:
        return SQLITE_OK;
    case SQLITE_FUNCTION: // these two take a file's name and an address
        return strcasecmp(second, "load_extension") == 0 ||
                       strcasecmp(second, "fts3_tokenizer") == 0
                   ? SQLITE_DENY
                   : SQLITE_OK;
    case SQLITE_UPDATE: // SQLite asks this for itself when it first meets a virtual table
        return strcmp(first, "sqlite_master") == 0 ? SQLITE_OK : SQLITE_DENY;
    default:
        return SQLITE_DENY;
    }
}

static sqlite3 *open_guarded(struct store *store, struct error *err) {
    sqlite3 *db = database_open(store, err);
    if (db) {
        sqlite3_db_config(db, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
        sqlite3_limit(db, SQLITE_LIMIT_ATTACHED, 0);
        sqlite3_limit(db, SQLITE_LIMIT_LENGTH, LONGEST_VALUE);
        sqlite3_set_authorizer(db, authorize, NULL);
    }
    return db;
}

// The first that is free, since each builds indexes of its own.
static struct query_connection *take_connection(struct queries *queries) {
    struct query_connection *taken = NULL;
    pthread_mutex_lock(&queries->lock);
    for (size_t i = 0; i < QUERIES_AT_ONCE && !taken; i++)
        if (!queries->connections[i].is_busy)
            (taken = &queries->connections[i])->is_busy = true;
    pthread_mutex_unlock(&queries->lock);
    return taken;
}

static void give_back(struct queries *queries, struct query_connection *connection) {
    pthread_mutex_lock(&queries->lock);
    connection->is_busy = false;
    pthread_mutex_unlock(&queries->lock);
}

// One query.

struct query {
    sqlite3 *db;
    struct query_limits limits;
    struct cancellation cancellation;
    int64_t started, checked; // in milliseconds
    struct error *err;
};

static int64_t milliseconds_now(void) {
    return time_on(CLOCK_MONOTONIC_COARSE) / NS_PER_MS;
}

static int must_stop(void *query) {
    struct query *q = query;
    int64_t now = milliseconds_now();
    if (now - q->started > q->limits.milliseconds)
        fail(q->err, "the query was stopped after %g s; weft query has no such limit",
             (double)q->limits.milliseconds / 1000);
    else if (now != q->checked && is_cancelled(q->cancellation))
        fail(q->err, "the query was cancelled");
    q->checked = now;
    return q->err->failed;
}

static bool refuse_writing(struct error *err) {
    return fail(err, "only SELECT is allowed here; weft query can also make tables and views");
}

static bool report(const struct query *q, const struct statement *statement, int code) {
    if (code == SQLITE_AUTH)
        return refuse_writing(q->err);
    if (code == SQLITE_NOMEM)
        return fail(q->err, "the query needs more than %zu MiB; weft query has no such limit",
                    SQLITE_MEMORY / MIB);
    return fail(q->err, "%s", statement_error(q->db, statement));
}

static void finalize(sqlite3_stmt **statement) {
    sqlite3_finalize(*statement);
}

static bool prepare(const struct query *q, const char *sql, struct statement *statement) {
    SCOPED(finalize) sqlite3_stmt *second = NULL;
    int status = statement_prepare(q->db, sql, statement, &sql)
                     ?: sqlite3_prepare_v2(q->db, sql, -1, &second, NULL);
    if (status != SQLITE_OK)
        return report(q, statement, status);
    if (!statement->run || second)
        return fail(q->err, "give one statement");
    return sqlite3_stmt_readonly(statement->run) || refuse_writing(q->err);
}

void put_sql_value(struct buffer *out, sqlite3_stmt *statement, int column) {
    int type = sqlite3_column_type(statement, column);
    if (type == SQLITE_NULL) {
        put_key(out, NULL);
        return buffer_add_string(out, "null");
    }
    if (type == SQLITE_TEXT || type == SQLITE_BLOB) {
        const char *bytes = sqlite3_column_blob(statement, column);
        struct text text = {bytes ? bytes : "", sqlite3_column_bytes(statement, column)};
        SCOPED(buffer_deinit) struct buffer hex = {0};
        if (type == SQLITE_BLOB)
            buffer_add_hex(&hex, text, 0);
        return put_text(out, NULL, type == SQLITE_BLOB ? buffer_text(&hex) : text);
    }
    int64_t integer = sqlite3_column_int64(statement, column);
    if (type == SQLITE_INTEGER && !javascript_would_round(integer))
        return put_integer(out, NULL, integer);
    put_open(out, NULL, '{');
    if (type == SQLITE_INTEGER)
        put_integer(out, "integer", integer);
    else
        put_real(out, "real", sqlite3_column_double(statement, column));
    put_close(out, '}');
}

// For each column, the table and the column that it is a plain copy of, or two empty names.
static void put_origins(struct buffer *out, sqlite3_stmt *statement) {
    put_open(out, "origins", '[');
    for (int i = 0; i < sqlite3_column_count(statement); i++) {
        put_open(out, NULL, '[');
        put_string(out, NULL, sqlite3_column_table_name(statement, i) ?: "");
        put_string(out, NULL, sqlite3_column_origin_name(statement, i) ?: "");
        put_close(out, ']');
    }
    put_close(out, ']');
}

static bool run(const struct query *q, const char *sql, struct buffer *out) {
    SCOPED(statement_deinit) struct statement prepared = {0};
    if (!prepare(q, sql, &prepared))
        return false;
    sqlite3_stmt *statement = prepared.run;
    int columns = sqlite3_column_count(statement), status;
    put_open(out, NULL, '{');
    put_open(out, "columns", '[');
    for (int i = 0; i < columns; i++)
        put_string(out, NULL, statement_column_name(&prepared, i));
    put_close(out, ']');
    put_origins(out, prepared.written);
    put_open(out, "rows", '[');
    for (size_t rows = 0; (status = sqlite3_step(statement)) == SQLITE_ROW &&
                          rows < q->limits.rows && out->count < q->limits.bytes;
         rows++) {
        put_open(out, NULL, '[');
        for (int i = 0; i < columns; i++)
            if (out->count < 2 * q->limits.bytes)
                put_sql_value(out, statement, i);
            else
                return fail(q->err, "a row has more than %zu MiB", q->limits.bytes / MIB);
        put_close(out, ']');
    }
    put_close(out, ']');
    put_integer(out, "isCut", status == SQLITE_ROW);
    put_close(out, '}');
    return status == SQLITE_ROW || status == SQLITE_DONE || report(q, &prepared, status);
}

bool queries_answer(struct queries *queries, const char *sql, struct cancellation cancellation,
                    struct buffer *out, struct error *err) {
    if (!queries_prepare(queries, err))
        return false;
    struct query_connection *connection = take_connection(queries);
    if (!connection)
        return fail(err, "%d other queries are running", QUERIES_AT_ONCE);
    if (connection->db || (connection->db = open_guarded(queries->store, err))) {
        struct query query = {connection->db, queries->limits, cancellation, milliseconds_now(),
                              .err = err};
        sqlite3_progress_handler(query.db, STEPS_BETWEEN_CHECKS, must_stop, &query);
        run(&query, sql, out);
        sqlite3_progress_handler(query.db, 0, NULL, NULL);
    }
    give_back(queries, connection);
    return !err->failed;
}
