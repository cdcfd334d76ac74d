// Tables are written as SQL gives them, and by column, which compresses best.
#include "view/file_tables.h"

#include "base/json_out.h"
#include "sql/database.h"
#include "sql/definitions.h"
#include "sql/derived_tables.h"
#include "view/queries.h"

#define BYTES_IN_TABLE (64 * MIB) // browsers take a string of no more than 512 MiB

struct dumper {
    struct buffer *out;
    const struct store *store;
    const struct thinning *thinning;
    sqlite3 *db;
    bool is_whole;
};

struct dump {
    sqlite3_stmt *statement;
    struct buffer columns[MAX_SQL_COLUMNS];
    size_t size;
    bool is_partial;
};

static void dump_deinit(struct dump *dump) {
    sqlite3_finalize(dump->statement);
    for (size_t i = 0; i < MAX_SQL_COLUMNS; i++)
        buffer_deinit(&dump->columns[i]);
}

// Returns false if the statement fails.
static bool take_rows(struct dump *dump) {
    while (sqlite3_step(dump->statement) == SQLITE_ROW) {
        if (dump->size > BYTES_IN_TABLE) {
            dump->is_partial = true;
            break;
        }
        dump->size = 0;
        for (int i = 0; i < sqlite3_column_count(dump->statement); i++) {
            put_sql_value(&dump->columns[i], dump->statement, i);
            dump->size += dump->columns[i].count;
        }
    }
    return sqlite3_reset(dump->statement) == SQLITE_OK;
}

// `events` is the store's table that has its rows, or TABLES.
static bool take_table(struct dumper *d, const char *name, enum table_number events,
                       struct dump *dump) {
    SCOPED(free_string)
    char *sql = format_string("select * from %s%s", name, events < TABLES ? " where id = ?" : "");
    if (sqlite3_prepare_v2(d->db, sql, -1, &dump->statement, NULL) != SQLITE_OK)
        return false;
    if (events == TABLES)
        return take_rows(dump);
    for (uint32_t row = 1; row <= d->store->tables[events].rows; row++) {
        if (!is_kept(d->thinning, events, row))
            dump->is_partial = true;
        else if (sqlite3_bind_int64(dump->statement, 1, row) != SQLITE_OK || !take_rows(dump))
            return false;
    }
    return true;
}

static void put_dump(struct buffer *out, const char *name, const struct dump *dump) {
    put_open(out, name, '{');
    put_integer(out, "isPartial", dump->is_partial);
    put_open(out, "columns", '[');
    for (int i = 0; i < sqlite3_column_count(dump->statement); i++) {
        put_open(out, NULL, '{');
        put_string(out, "name", sqlite3_column_name(dump->statement, i));
        put_string(out, "type", sqlite3_column_decltype(dump->statement, i) ?: "");
        put_open(out, "values", '[');
        buffer_add_text(out, buffer_text(&dump->columns[i]));
        put_close(out, ']');
        put_close(out, '}');
    }
    put_close(out, ']');
    put_close(out, '}');
}

static bool put_table(struct dumper *d, const char *name, enum table_number events,
                      struct error *err) {
    SCOPED(dump_deinit) struct dump dump = {0};
    if (!take_table(d, name, events, &dump))
        return fail(err, "cannot read the table %s: %s", name, sqlite3_errmsg(d->db));
    put_dump(d->out, name, &dump);
    d->is_whole &= !dump.is_partial;
    return true;
}

// Those that are derived from events would double the file, so the page has views for them.
static bool put_tables(struct dumper *d, struct error *err) {
    put_open(d->out, "tables", '{');
    sql_each_table (table)
        if (!put_table(d, table->name, table->count ? TABLES : table->table, err))
            return false;
    for (const struct derived_table *each = derived_tables(); each->table.name; each++)
        if (each->table.count && !is_wide(each->table.name) &&
            !put_table(d, each->table.name, TABLES, err))
            return false;
    put_table(d, "weft_schema", TABLES, err);
    put_close(d->out, '}');
    return !err->failed;
}

static void put_parameters(struct buffer *out, const struct definition *definition) {
    put_open(out, "parameters", '[');
    vec_each (name, &definition->arguments.names)
        put_string(out, NULL, *name);
    put_close(out, ']');
}

static void put_definitions(struct buffer *out, sqlite3 *db) {
    put_open(out, "definitions", '{');
    for (const struct definition *d = definitions_of(db); d; d = d->older) {
        if (d->kind == DEFINES_MACRO)
            continue;
        put_open(out, d->name, '{');
        if (d->kind != DEFINES_TABLE)
            put_parameters(out, d);
        put_string(out, "body", d->body);
        put_close(out, '}');
    }
    put_close(out, '}');
}

static void put_if_only_wide(struct buffer *out, const char *table, const char *column) {
    if (!is_wide(table))
        return;
    sql_each_table (base)
        if (strcmp(base->name, table + strlen(WIDE_PREFIX)) == 0 &&
            !column_named(base->columns, text_of(column)))
            put_string(out, NULL, column);
}

static void put_wide_columns(struct buffer *out, sqlite3 *db) {
    put_open(out, "wideColumns", '[');
    for (const struct derived_table *each = derived_tables(); each->table.name; each++)
        for (const struct sql_column *column = each->table.columns; column->name; column++)
            put_if_only_wide(out, each->table.name, column->name);
    for (const struct definition *d = definitions_of(db); d; d = d->older)
        vec_each (column, &d->columns.names)
            put_if_only_wide(out, d->name, *column);
    put_close(out, ']');
}

bool put_database(struct buffer *out, struct store *store, const struct thinning *thinning,
                  bool *is_whole, struct error *err) {
    SCOPED(database_close) sqlite3 *db = database_open(store, err);
    struct dumper dumper = {out, store, thinning, db, true};
    if (!db || !put_tables(&dumper, err))
        return false;
    put_definitions(out, db);
    put_wide_columns(out, db);
    put_open(out, "bounds", '[');
    put_integer(out, NULL, store_time_range(store).start);
    put_integer(out, NULL, store_time_range(store).end);
    put_close(out, ']');
    *is_whole = dumper.is_whole;
    return true;
}
