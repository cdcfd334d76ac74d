#include "sql/dialect.h"

#include "sql/definitions.h"
#include "sql/listing.h"
#include "sql/missing.h"

#define REPLACEMENT "weft_replacement"

// What they define is always there.
static const char MODULES[] =
    "counters.intervals intervals.intersect intervals.overlap linux.cpu.frequency "
    "sched.time_in_state sched.with_context slices.cpu_time slices.self_dur slices.stack "
    "slices.time_in_state slices.with_context time.conversion";

// Where CREATE [OR REPLACE] PERFETTO is followed by its kind, and then by a name.
struct creation {
    struct draft *draft;
    bool replaces;
    size_t kind;
};

static bool is_at(const struct draft *draft, size_t i, const char *words) {
    return token_is_one_of(draft_token(draft, i), words);
}

// The format is SQLite's.
static int execute(struct draft *draft, const char *format, ...) {
    va_list args;
    va_start(args, format);
    char *sql = sqlite3_vmprintf(format, args);
    va_end(args);
    int status = sql ? sqlite3_exec(draft->db, sql, NULL, NULL, NULL) : SQLITE_NOMEM;
    sqlite3_free(sql);
    return draft_check(draft, status);
}

// The connection's authorizer does not see what SQLite has no statement for.
static int check_writing(struct draft *draft) {
    SCOPED(finalize_statement) sqlite3_stmt *probe = NULL;
    const char *sql = "CREATE VIEW IF NOT EXISTS " REPLACEMENT " AS SELECT 1";
    return draft_check(draft, sqlite3_prepare_v2(draft->db, sql, -1, &probe, NULL));
}

static int include_module(struct draft *draft) {
    if (!is_at(draft, 1, "perfetto") || !is_at(draft, 2, "module") || draft->tokens.all.count < 4)
        return draft_expected(draft, 1, "PERFETTO MODULE and a name");
    struct text name = tokens_between(&draft->tokens, 3, draft->tokens.all.count);
    SCOPED(free_string) char *pattern = format_string("%.*s", (int)name.size, name.at);
    for (const char *at = MODULES; *at; at += strspn(at, " ")) {
        SCOPED(free_string) char *module = format_string("%.*s", (int)strcspn(at, " "), at);
        if (sqlite3_strglob(pattern, module) == 0)
            return SQLITE_OK;
        at += strlen(module);
    }
    return explain_module(draft, name, MODULES);
}

// Tables and views.

static int check_columns(struct draft *draft, size_t body, const struct statement *query,
                         const struct typed_names *declared) {
    const char *at = draft_token(draft, body).at;
    int count = sqlite3_column_count(query->written);
    for (int i = 0; i < count; i++)
        if (find_name(declared, text_of(statement_column_name(query, i))) < 0)
            return draft_fail(draft, at, "the query gives the column %s, which is not declared",
                              statement_column_name(query, i));
    vec_each (name, &declared->names) {
        int i = 0;
        while (i < count && strcasecmp(statement_column_name(query, i), *name) != 0)
            i++;
        if (i == count)
            return draft_fail(draft, at, "the query does not give the column %s", *name);
    }
    return SQLITE_OK;
}

static int prepare_body(struct draft *draft, size_t body, const struct typed_names *columns,
                        struct statement *query) {
    if (!is_at(draft, body, "select with values"))
        return draft_expected(draft, body, "a query");
    int status = draft_prepare(draft, body, query);
    if (status == SQLITE_OK && !sqlite3_stmt_readonly(query->run))
        return draft_expected(draft, body, "a query");
    return status ?: columns->names.count ? check_columns(draft, body, query, columns) : SQLITE_OK;
}

// The query may read the table that it replaces, and that stays if the query fails.
static int replace_by_table(struct draft *draft, size_t body, const char *name, const char *type) {
    SCOPED(statement_deinit) struct statement create = {0};
    draft_replace(draft, 0, body, "CREATE TABLE " REPLACEMENT " AS");
    int status = draft_prepare(draft, 0, &create);
    if (status != SQLITE_OK)
        return status;
    sqlite3_step(create.run);
    status = draft_check(draft, sqlite3_reset(create.run));
    // Otherwise SQLite would refuse while a view names the table that is gone.
    sqlite3_db_config(draft->db, SQLITE_DBCONFIG_LEGACY_ALTER_TABLE, 1, NULL);
    status = status
                 ?: execute(draft, "DROP %s \"%w\"; ALTER TABLE " REPLACEMENT " RENAME TO \"%w\"",
                            type, name, name);
    sqlite3_db_config(draft->db, SQLITE_DBCONFIG_LEGACY_ALTER_TABLE, 0, NULL);
    return status;
}

static int create_table(struct creation c, struct statement *statement) {
    struct draft *draft = c.draft;
    SCOPED(typed_names_deinit) struct typed_names columns = {0};
    SCOPED(statement_deinit) struct statement query = {0};
    bool is_view = is_at(draft, c.kind, "view");
    size_t at = c.kind + 2;
    int status = is_at(draft, at, "(") ? parse_typed_names(draft, &at, &columns) : SQLITE_OK;
    if (status == SQLITE_OK && !is_at(draft, at, "as"))
        return draft_expected(draft, at, "AS");
    if ((status = status ?: prepare_body(draft, at + 1, &columns, &query)) != SQLITE_OK)
        return status;
    SCOPED(free_string) char *name = token_name(draft_token(draft, c.kind + 1));
    const char *old = c.replaces ? users_own_type(draft->db, name) : NULL;
    if (old && !is_view)
        return replace_by_table(draft, at + 1, name, old);
    if (old && (status = execute(draft, "DROP %s \"%w\"", old, name)) != SQLITE_OK)
        return status;
    struct text pieces[] = {text_of("CREATE "), tokens_between(&draft->tokens, c.kind, c.kind + 2),
                            text_of(" AS")};
    draft_splice(draft, 0, at + 1, pieces, COUNT_OF(pieces));
    return draft_prepare(draft, 0, statement);
}

// SQLite does not look into a view until it is used, which is too late to widen its tables.
static void widen_view(struct draft *draft) {
    size_t at = 0;
    while (at < draft->tokens.all.count && !is_at(draft, at, "as"))
        at++;
    SCOPED(statement_deinit) struct statement query = {0};
    prepare_body(draft, at + 1, &(struct typed_names){0}, &query);
    free(draft->message);
    draft->message = NULL;
}

// To SQLite, one of weft's tables exists and cannot be dropped. A script that means to make its own
// of that name starts so.
static bool drops_nothing(const struct draft *draft) {
    if (!is_at(draft, 1, "table view") || !is_at(draft, 2, "if") || !is_at(draft, 3, "exists") ||
        draft->tokens.all.count != 5)
        return false;
    SCOPED(free_string) char *name = token_name(draft_token(draft, 4));
    return is_built_in_table(draft->db, name) && !users_own_type(draft->db, name);
}

// Indexes. Each table has its own names for them, and one of weft's makes its indexes by itself.

static int parse_index(struct draft *draft, size_t name, char **table, struct buffer *index) {
    if (!is_at(draft, name + 1, "on") || !token_is_name(draft_token(draft, name + 2)))
        return draft_expected(draft, name + 1, "ON and a table");
    *table = token_name(draft_token(draft, name + 2));
    SCOPED(free_string) char *own = token_name(draft_token(draft, name));
    SCOPED(free_string) char *full = format_string("%s on %s", own, *table);
    add_quoted_name(index, full);
    return SQLITE_OK;
}

static int create_index(struct creation c, struct statement *statement) {
    struct draft *draft = c.draft;
    SCOPED(free_string) char *table = NULL;
    SCOPED(buffer_deinit) struct buffer index = {0};
    size_t end = draft->tokens.all.count, open = c.kind + 4;
    int status = parse_index(draft, c.kind + 1, &table, &index);
    if (status != SQLITE_OK)
        return status;
    if (!is_at(draft, open, "(") || !is_at(draft, end - 1, ")"))
        return draft_expected(draft, open, "columns in parentheses");
    if (users_own_type(draft->db, table)) {
        if (c.replaces)
            status = execute(draft, "DROP INDEX IF EXISTS %s", buffer_string(&index));
        if (status == SQLITE_OK)
            draft_replace(draft, 0, c.kind + 2, "CREATE INDEX %s", buffer_string(&index));
        return status ?: draft_prepare(draft, 0, statement);
    }
    struct text pieces[] = {text_of("SELECT "), tokens_between(&draft->tokens, open + 1, end - 1),
                            text_of(" FROM "), draft_token(draft, open - 1)};
    draft_splice(draft, 0, end, pieces, COUNT_OF(pieces));
    SCOPED(statement_deinit) struct statement check = {0};
    return draft_prepare(draft, 0, &check);
}

static int drop_index(struct draft *draft, struct statement *statement) {
    SCOPED(free_string) char *table = NULL;
    SCOPED(buffer_deinit) struct buffer index = {0};
    int status = is_at(draft, 2, "index") ? parse_index(draft, 3, &table, &index)
                                          : draft_expected(draft, 2, "INDEX");
    if (status != SQLITE_OK)
        return status;
    bool has_none = is_built_in_table(draft->db, table) && !users_own_type(draft->db, table);
    draft_replace(draft, 0, 6, "DROP INDEX %s%s", has_none ? "IF EXISTS " : "",
                  buffer_string(&index));
    return draft_prepare(draft, 0, statement);
}

// Functions and macros.

static int check_parameters(struct draft *draft, size_t body, const struct definition *d) {
    for (size_t i = body; i < draft->tokens.all.count; i++) {
        struct text token = draft_token(draft, i);
        int place = find_name(&d->arguments, text_skip(token, 1));
        if (*token.at == '$' &&
            (place < 0 || !text_is(text_skip(token, 1), d->arguments.names.at[place])))
            return draft_fail(draft, token.at, "%s has no argument %.*s", d->name, (int)token.size,
                              token.at);
    }
    return SQLITE_OK;
}

static bool calls_itself(const struct draft *draft, size_t body, const struct definition *d) {
    for (size_t i = body; i < draft->tokens.all.count; i++)
        if (token_names(draft_token(draft, i), d->name) && is_at(draft, i + 1, "("))
            return true;
    return false;
}

// A function that calls itself cannot be prepared before it is there.
static int check_definition(struct creation c, size_t body, const struct definition *d) {
    struct draft *draft = c.draft;
    const struct definition *old = find_definition(draft->db, text_of(d->name), d->kind);
    if (old && !old->is_built_in && !c.replaces)
        return draft_fail(draft, draft_token(draft, c.kind + 1).at, "%s already exists", d->name);
    int status = check_parameters(draft, body, d);
    if (status != SQLITE_OK || d->kind == DEFINES_MACRO)
        return status;
    if (d->kind == DEFINES_FUNCTION && is_at(draft, body, "select with") &&
        calls_itself(draft, body, d))
        return SQLITE_OK;
    SCOPED(statement_deinit) struct statement query = {0};
    status = prepare_body(draft, body, &d->columns, &query);
    if (status == SQLITE_OK && d->kind == DEFINES_FUNCTION && sqlite3_column_count(query.run) != 1)
        return draft_expected(draft, body, "a query with one column");
    return status;
}

static int create_definition(struct creation c) {
    struct draft *draft = c.draft;
    struct definition *d = NEW(struct definition);
    size_t body = c.kind;
    int status = parse_definition(draft, &body, d) ?: check_definition(c, body, d);
    if (status != SQLITE_OK) {
        definition_free(d);
        return status;
    }
    struct text text = tokens_between(&draft->tokens, body, draft->tokens.all.count);
    return draft_check(draft, add_definition(draft->db, d, text));
}

static int create(struct creation c, struct statement *statement) {
    if (!is_at(c.draft, c.kind, "table view index function macro"))
        return draft_expected(c.draft, c.kind, "TABLE, VIEW, INDEX, FUNCTION or MACRO");
    if (!token_is_name(draft_token(c.draft, c.kind + 1)))
        return draft_expected(c.draft, c.kind + 1, "a name");
    return check_writing(c.draft)
               ?: is_at(c.draft, c.kind, "table view") ? create_table(c, statement)
              : is_at(c.draft, c.kind, "index")        ? create_index(c, statement)
                                                       : create_definition(c);
}

int dialect_prepare(struct draft *draft, struct statement *statement) {
    bool creates = is_at(draft, 0, "create"), drops = is_at(draft, 0, "drop");
    bool replaces = is_at(draft, 1, "or") && is_at(draft, 2, "replace");
    size_t next = replaces ? 3 : 1;
    if (is_at(draft, 0, "include"))
        return include_module(draft);
    if (creates && is_at(draft, next, "perfetto"))
        return create((struct creation){draft, replaces, next + 1}, statement);
    if (drops && is_at(draft, 1, "perfetto"))
        return drop_index(draft, statement);
    if (drops && drops_nothing(draft))
        return check_writing(draft);
    if (creates && is_at(draft, 1 + is_at(draft, 1, "temp temporary"), "view"))
        widen_view(draft);
    return draft_prepare(draft, 0, statement);
}
