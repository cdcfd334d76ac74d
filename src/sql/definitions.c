#include "sql/definitions.h"

#include <pthread.h>

#include "embedded/modules.sql.h"

// SQLite before 3.44 has no place for a connection's own data.
static struct connection {
    sqlite3 *db;
    struct definition *newest;
    struct connection *next;
} * connections;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static struct connection *find_connection(sqlite3 *db, bool takes_it_out) {
    pthread_mutex_lock(&lock);
    struct connection **link = &connections;
    while (*link && (*link)->db != db)
        link = &(*link)->next;
    struct connection *found = *link;
    if (found && takes_it_out)
        *link = found->next;
    pthread_mutex_unlock(&lock);
    return found;
}

struct definition *definitions_of(sqlite3 *db) {
    const struct connection *connection = find_connection(db, false);
    return connection ? connection->newest : NULL;
}

static enum definition_kind name_space(enum definition_kind kind) {
    return kind == DEFINES_TABLE_FUNCTION ? DEFINES_TABLE : kind;
}

const struct definition *find_definition(sqlite3 *db, struct text name, enum definition_kind kind) {
    for (const struct definition *d = definitions_of(db); d; d = d->older)
        if (name_space(d->kind) == name_space(kind) && token_is(name, d->name))
            return d;
    return NULL;
}

// Parsing.

void typed_names_deinit(struct typed_names *list) {
    for (size_t i = 0; i < list->names.count; i++) {
        free(list->names.at[i]);
        free(list->types.at[i]);
    }
    vec_deinit(&list->names);
    vec_deinit(&list->types);
}

int find_name(const struct typed_names *list, struct text name) {
    vec_each (known, &list->names)
        if (token_is(name, *known))
            return (int)(known - list->names.at);
    return -1;
}

static bool take(const struct draft *draft, size_t *at, const char *word) {
    bool is_there = token_is(draft_token(draft, *at), word);
    *at += is_there;
    return is_there;
}

int parse_typed_names(struct draft *draft, size_t *at, struct typed_names *list) {
    if (!take(draft, at, "("))
        return draft_expected(draft, *at, "(");
    while (!take(draft, at, ")")) {
        if (list->names.count && !take(draft, at, ","))
            return draft_expected(draft, *at, ", or )");
        struct text name = draft_token(draft, *at), type = draft_token(draft, *at + 1);
        if (!token_is_name(name) || find_name(list, token_unquoted(name)) >= 0)
            return draft_expected(draft, *at, "a new name");
        if (!token_is_name(type))
            return draft_expected(draft, *at + 1, "a type, such as LONG or STRING");
        *vec_add(&list->names) = token_name(name);
        *vec_add(&list->types) = token_name(type);
        *at += 2;
        if (take(draft, at, "(")) // as in JOINID(slice.id)
            *at = tokens_end_of_item(&draft->tokens, *at) + 1;
    }
    return SQLITE_OK;
}

static int parse_result(struct draft *draft, size_t *at, struct definition *d) {
    if (!take(draft, at, "returns") || !token_is_name(draft_token(draft, *at)))
        return draft_expected(draft, *at, "RETURNS and a type");
    if (d->kind == DEFINES_FUNCTION && take(draft, at, "table")) {
        d->kind = DEFINES_TABLE_FUNCTION;
        return parse_typed_names(draft, at, &d->columns)
                   ?: d->columns.names.count ? SQLITE_OK
                                             : draft_expected(draft, *at - 1, "a column");
    }
    ++*at;
    if (take(draft, at, "("))
        *at = tokens_end_of_item(&draft->tokens, *at) + 1;
    return SQLITE_OK;
}

int parse_definition(struct draft *draft, size_t *at, struct definition *d) {
    struct text word = draft_token(draft, (*at)++);
    d->kind = token_is(word, "macro")      ? DEFINES_MACRO
              : token_is(word, "function") ? DEFINES_FUNCTION
                                           : DEFINES_TABLE;
    if (!token_is_name(draft_token(draft, *at)))
        return draft_expected(draft, *at, "a name");
    d->name = token_name(draft_token(draft, (*at)++));
    int status = d->kind == DEFINES_TABLE
                     ? parse_typed_names(draft, at, &d->columns)
                     : parse_typed_names(draft, at, &d->arguments) ?: parse_result(draft, at, d);
    if (status == SQLITE_OK && (!take(draft, at, "as") || *at >= draft->tokens.all.count))
        return draft_expected(draft, *at, "AS and a body");
    return status;
}

// Calling.

static bool run_function(const struct definition *d, sqlite3_stmt *body, sqlite3_context *context,
                         sqlite3_value **argv, struct error *err) {
    for (size_t i = 0; i < d->arguments.names.count; i++)
        bind_argument(body, d->arguments.names.at[i], argv[i]);
    int status = sqlite3_step(body);
    if (status == SQLITE_ROW) {
        sqlite3_result_value(context, sqlite3_column_value(body, 0));
        status = sqlite3_step(body);
    }
    if (status == SQLITE_ROW)
        fail(err, "%s gives more than one row", d->name);
    sqlite_ok(sqlite3_db_handle(body), status, err);
    sqlite3_reset(body);
    return !err->failed;
}

static void call_function(sqlite3_context *context, int argc, sqlite3_value **argv) {
    (void)argc;
    struct definition *d = sqlite3_user_data(context);
    struct error err;
    err.failed = false; // too often to clear the message
    if (!enter_nested(d->name, &err))
        return sqlite3_result_error(context, err.message, -1);
    struct statement body = d->spare;
    d->spare = (struct statement){0};
    if (!(body.run || prepare_query(sqlite3_context_db_handle(context), d->body, &body, &err)) ||
        !run_function(d, body.run, context, argv, &err))
        sqlite3_result_error(context, err.message, -1);
    statement_deinit(&d->spare); // which a recursive call has left
    d->spare = body;
    leave_nested();
}

static const char *sqlite_type(const char *type) {
    return token_is(text_of(type), "string")                ? "TEXT"
           : token_is_one_of(text_of(type), "double float") ? "REAL"
           : token_is_one_of(text_of(type), "bytes any")    ? "BLOB"
                                                            : "INTEGER";
}

// The columns are taken by name. An argument is hidden, under a name that no column has.
static int add_table(sqlite3 *db, struct definition *d) {
    struct buffer query = {0}, declaration = {0};
    for (size_t i = 0; i < d->columns.names.count; i++) {
        buffer_add_string(&query, i ? ", " : "SELECT ");
        add_quoted_name(&query, d->columns.names.at[i]);
        buffer_add_string(&declaration, i ? ", " : "");
        add_quoted_name(&declaration, d->columns.names.at[i]);
        buffer_printf(&declaration, " %s", sqlite_type(d->columns.types.at[i]));
    }
    for (size_t i = 0; i < d->arguments.names.count; i++)
        buffer_printf(&declaration, ", \"argument %zu\" HIDDEN", i + 1);
    buffer_printf(&query, " FROM (%s)", d->body);
    free(d->body);
    d->body = buffer_string(&query);
    d->source = (struct query_source){d->name,
                                      buffer_string(&declaration),
                                      (int)d->columns.names.count,
                                      (int)d->arguments.names.count,
                                      d->body,
                                      d->arguments.names.at};
    return register_query_table(db, &d->source);
}

int add_definition(sqlite3 *db, struct definition *d, struct text body) {
    struct connection *connection = find_connection(db, false);
    d->older = connection->newest;
    connection->newest = d;
    d->body = format_string("%.*s", (int)body.size, body.at);
    if (d->kind != DEFINES_FUNCTION)
        return d->kind == DEFINES_MACRO ? SQLITE_OK : add_table(db, d);
    // Those of modules.sql depend only on the trace, so a call with constants is made once.
    return sqlite3_create_function(db, d->name, (int)d->arguments.names.count,
                                   SQLITE_UTF8 | (d->is_built_in ? SQLITE_DETERMINISTIC : 0), d,
                                   call_function, NULL, NULL);
}

void definition_free(struct definition *d) {
    free(d->name);
    free(d->body);
    typed_names_deinit(&d->arguments);
    typed_names_deinit(&d->columns);
    free((char *)d->source.declaration);
    free(d);
}

// Connections.

static int add_built_in(struct draft *draft) {
    size_t at = 2; // after CREATE PERFETTO
    struct definition *d = NEW(struct definition);
    d->is_built_in = true;
    int status = parse_definition(draft, &at, d);
    if (status == SQLITE_OK)
        return add_definition(draft->db, d,
                              tokens_between(&draft->tokens, at, draft->tokens.all.count));
    definition_free(d);
    return status;
}

int definitions_open(sqlite3 *db) {
    struct connection *connection = NEW(struct connection);
    pthread_mutex_lock(&lock);
    *connection = (struct connection){db, .next = connections};
    connections = connection;
    pthread_mutex_unlock(&lock);
    int status = SQLITE_OK;
    for (size_t offset = 0; MODULES_SQL[offset] && status == SQLITE_OK;) {
        SCOPED(draft_deinit) struct draft draft;
        offset = draft_init(&draft, db, MODULES_SQL, offset);
        status = draft.tokens.all.count ? add_built_in(&draft) : SQLITE_OK;
    }
    return status;
}

void definitions_close(sqlite3 *db) {
    struct connection *connection = find_connection(db, true);
    struct definition *d = connection ? connection->newest : NULL;
    for (struct definition *each = d; each; each = each->older)
        statement_deinit(&each->spare);
    sqlite3_close(db);
    for (struct definition *older; d; d = older) {
        older = d->older;
        definition_free(d);
    }
    free(connection);
}
