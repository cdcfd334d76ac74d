#include "sql/listing.h"

#include "sql/definitions.h"
#include "sql/derived_tables.h"
#include "sql/functions.h"
#include "sql/list_function.h"
#include "sql/relatives.h"

#define LISTING "weft_schema"
#define USERS_OWN                                                                                  \
    "SELECT name, type = 'view' FROM (SELECT * FROM sqlite_temp_master UNION ALL "                 \
    "SELECT * FROM sqlite_master) WHERE type IN ('table', 'view')"

const char *users_own_type(sqlite3 *db, const char *name) {
    SCOPED(finalize_statement) sqlite3_stmt *own = NULL;
    sqlite3_prepare_v2(db, USERS_OWN " AND name = ? COLLATE NOCASE", -1, &own, NULL);
    if (!own || sqlite3_bind_text(own, 1, name, -1, SQLITE_STATIC) != SQLITE_OK ||
        sqlite3_step(own) != SQLITE_ROW)
        return NULL;
    return sqlite3_column_int(own, 1) ? "view" : "table";
}

static enum listed_kind name_space(enum listed_kind kind) {
    return kind <= LISTED_TABLE_FUNCTION ? LISTED_TABLE : kind;
}

static void add(struct listing *listing, const char *name, enum listed_kind kind, bool is_built_in,
                const char *const *arguments, size_t count) {
    if (is_built_in && is_wide(name))
        return;
    vec_each (earlier, &listing->all)
        if (name_space(earlier->kind) == name_space(kind) && strcasecmp(earlier->name, name) == 0)
            return;
    struct listed made = {format_string("%s", name), kind, {0}, (int)count, is_built_in};
    for (size_t i = 0; i < count; i++)
        buffer_printf(&made.arguments, "%s%s", i ? ", " : "", arguments[i]);
    buffer_string(&made.arguments);
    *vec_add(&listing->all) = made;
}

static void add_definitions(struct listing *listing, sqlite3 *db, bool built_in) {
    static const enum listed_kind KINDS[] = {[DEFINES_TABLE] = LISTED_TABLE,
                                             [DEFINES_FUNCTION] = LISTED_FUNCTION,
                                             [DEFINES_TABLE_FUNCTION] = LISTED_TABLE_FUNCTION,
                                             [DEFINES_MACRO] = LISTED_MACRO};
    for (const struct definition *d = definitions_of(db); d; d = d->older)
        if (d->is_built_in == built_in)
            add(listing, d->name, KINDS[d->kind], built_in,
                (const char *const *)d->arguments.names.at, d->arguments.names.count);
}

static void add_built_in(struct listing *listing, sqlite3 *db) {
    sql_each_table (table)
        add(listing, table->name, LISTED_TABLE, true, NULL, 0);
    for (const struct derived_table *derived = derived_tables(); derived->table.name; derived++)
        add(listing, derived->table.name, LISTED_TABLE, true, NULL, 0);
    add(listing, LISTING, LISTED_TABLE, true, NULL, 0);
    for (const struct relation *relation = RELATIONS; relation->name; relation++)
        add(listing, relation->name, LISTED_TABLE_FUNCTION, true, &(const char *){"id"}, 1);
    const struct list_function *function;
    for (size_t i = 0; (function = list_function_at(i)); i++)
        add(listing, function->name, LISTED_TABLE_FUNCTION, true, &function->argument, 1);
    add_definitions(listing, db, true);
    const struct function_usage *usage;
    for (size_t i = 0; (usage = function_usage_at(i)); i++)
        add(listing, usage->name, LISTED_FUNCTION, true, usage->arguments, usage->count);
}

void listing_init(struct listing *listing, sqlite3 *db) {
    *listing = (struct listing){0};
    SCOPED(finalize_statement) sqlite3_stmt *own = NULL;
    sqlite3_prepare_v2(db, USERS_OWN, -1, &own, NULL);
    while (own && sqlite3_step(own) == SQLITE_ROW)
        add(listing, (const char *)sqlite3_column_text(own, 0) ?: "",
            sqlite3_column_int(own, 1) ? LISTED_VIEW : LISTED_TABLE, false, NULL, 0);
    add_definitions(listing, db, false);
    add_built_in(listing, db);
}

void listing_deinit(struct listing *listing) {
    vec_each (listed, &listing->all) {
        free(listed->name);
        buffer_deinit(&listed->arguments);
    }
    vec_deinit(&listing->all);
}

bool is_built_in_table(sqlite3 *db, const char *name) {
    SCOPED(listing_deinit) struct listing listing = {0};
    add_built_in(&listing, db);
    vec_each (listed, &listing.all)
        if (listed->kind <= LISTED_TABLE_FUNCTION && strcasecmp(listed->name, name) == 0)
            return true;
    return false;
}

sqlite3_stmt *listed_columns(sqlite3 *db, const struct listed *listed) {
    if (listed->kind > LISTED_TABLE_FUNCTION)
        return NULL;
    SCOPED(buffer_deinit) struct buffer sql = {0};
    buffer_add_string(&sql, "SELECT * FROM ");
    add_quoted_name(&sql, listed->name);
    for (int i = 0; i < listed->argument_count; i++)
        buffer_printf(&sql, "%c0%s", i ? ',' : '(', i + 1 == listed->argument_count ? ")" : "");
    sqlite3_stmt *statement = NULL;
    sqlite3_prepare_v2(db, buffer_string(&sql), -1, &statement, NULL);
    return statement;
}

void offer_columns(sqlite3 *db, const char *sql, void (*offer)(void *context, const char *name),
                   void *context) {
    SCOPED(listing_deinit) struct listing listing;
    listing_init(&listing, db);
    struct sql_tokens tokens;
    tokens_init(&tokens, sql);
    vec_each (listed, &listing.all) {
        bool is_named = false;
        vec_each (token, &tokens.all)
            is_named |= token_names(*token, listed->name);
        SCOPED(finalize_statement)
        sqlite3_stmt *columns = is_named ? listed_columns(db, listed) : NULL;
        for (int i = 0; i < sqlite3_column_count(columns); i++)
            offer(context, sqlite3_column_name(columns, i) ?: "");
    }
    vec_deinit(&tokens.all);
}

// The table. What has no columns has one row.

enum { NAME = 1, TYPE, ARGUMENTS, BUILT_IN, COLUMN_NAME, COLUMN_TYPE, COLUMNS = COLUMN_TYPE };

static bool insert_listed(sqlite3_stmt *insert, sqlite3 *db, const struct listed *listed,
                          struct error *err) {
    static const char *const TYPES[] = {"table", "view", "table function", "function", "macro"};
    SCOPED(finalize_statement) sqlite3_stmt *columns = listed_columns(db, listed);
    sqlite3_clear_bindings(insert);
    sqlite3_bind_text(insert, NAME, listed->name, -1, SQLITE_TRANSIENT);
    sqlite3_bind_text(insert, TYPE, TYPES[listed->kind], -1, SQLITE_STATIC);
    if (listed->kind >= LISTED_TABLE_FUNCTION)
        sqlite3_bind_text(insert, ARGUMENTS, listed->arguments.at, -1, SQLITE_TRANSIENT);
    sqlite3_bind_int(insert, BUILT_IN, listed->is_built_in);
    for (int i = 0; i < sqlite3_column_count(columns); i++) {
        sqlite3_bind_text(insert, COLUMN_NAME, sqlite3_column_name(columns, i), -1,
                          SQLITE_TRANSIENT);
        sqlite3_bind_text(insert, COLUMN_TYPE, sqlite3_column_decltype(columns, i), -1,
                          SQLITE_TRANSIENT);
        if (!run_insert(insert, err))
            return false;
    }
    return columns || run_insert(insert, err);
}

static bool fill(const struct query_source *source, sqlite3 *db, sqlite3 *kept, struct error *err) {
    SCOPED(finalize_statement) sqlite3_stmt *insert = NULL;
    SCOPED(listing_deinit) struct listing listing;
    listing_init(&listing, db);
    if (!make_rows_table(kept, KEPT_ROWS, source->column_count, &insert, err))
        return false;
    vec_each (listed, &listing.all)
        if (!insert_listed(insert, db, listed, err))
            return false;
    return true;
}

int register_listing(sqlite3 *db) {
    static const struct query_source SOURCE = {
        LISTING,
        "name TEXT, type TEXT, arguments TEXT, built_in INTEGER, column_name TEXT, column_type TEXT",
        COLUMNS, .fill = fill};
    return register_query_table(db, &SOURCE);
}
