#include "sql/hints.h"

#include "sql/plan.h"
#include "sql/result.h"

static void give_true(sqlite3_context *context, int argc, sqlite3_value **argv) {
    (void)argc, (void)argv;
    sqlite3_result_int(context, true);
}

static void give_hint(sqlite3_context *context, sqlite3_value *other_side, struct hint hint) {
    if (sqlite3_value_type(other_side) == SQLITE_NULL)
        hint.kind = HINT_NO_ROWS;
    sqlite3_result_blob(context, &hint, sizeof hint, SQLITE_TRANSIENT);
}

// A text says nothing, since SQLite may compare the time with it as text.
static struct hint time_hint(int kind, sqlite3_value **argv) {
    int type = sqlite3_value_type(argv[1]);
    struct hint hint = {type == SQLITE_INTEGER || type == SQLITE_FLOAT ? kind : HINT_NOTHING,
                        sqlite3_value_int64(argv[0])};
    hint.limit = hint.kind ? sqlite3_value_int64(argv[1]) : 0; // it saturates
    return hint;
}

static void ends_by(sqlite3_context *context, int argc, sqlite3_value **argv) {
    (void)argc;
    give_hint(context, argv[1], time_hint(HINT_END, argv));
}

static void starts_by(sqlite3_context *context, int argc, sqlite3_value **argv) {
    (void)argc;
    give_hint(context, argv[1], time_hint(HINT_START, argv));
}

static void arg_equals(sqlite3_context *context, int argc, sqlite3_value **argv) {
    (void)argc;
    const struct store *store = sqlite3_user_data(context);
    int type = sqlite3_value_type(argv[1]);
    struct sql_value value = type == SQLITE_INTEGER ? sql_integer(sqlite3_value_int64(argv[1]))
                             : type == SQLITE_FLOAT ? sql_real(sqlite3_value_double(argv[1]))
                             : type == SQLITE_TEXT  ? sql_text(text_in(argv[1]))
                                                    : SQL_NULL;
    struct hint hint = {HINT_ARG, string_pool_find(&store->catalog->strings, text_in(argv[0])),
                        .probe = arg_probe_of(value)};
    give_hint(context, argv[1], hint);
}

int register_hints(sqlite3 *db, struct store *store) {
    const int flags = SQLITE_UTF8 | SQLITE_DETERMINISTIC | SQLITE_INNOCUOUS;
    return sqlite3_create_function(db, HINT_FUNCTION, 2, flags, NULL, give_true, NULL, NULL)
               ?: sqlite3_create_function(db, START_HINT_FUNCTION, 2, flags, NULL, give_true, NULL, NULL)
               ?: sqlite3_create_function(db, START_FUNCTION, 2, flags, NULL, starts_by, NULL, NULL)
               ?: sqlite3_create_function(db, END_FUNCTION, 2, flags, NULL, ends_by, NULL, NULL)
               ?: sqlite3_create_function(db, ARG_FUNCTION, 2, flags, store, arg_equals, NULL, NULL);
}

int find_hint_function(sqlite3_vtab *vtab, int argc, const char *name,
                       void (**function)(sqlite3_context *, int, sqlite3_value **), void **data) {
    (void)vtab, (void)data;
    *function = give_true;
    if (argc == 2 && strcmp(name, START_HINT_FUNCTION) == 0)
        return PLAN_START_HINT;
    return argc == 2 && strcmp(name, HINT_FUNCTION) == 0 ? PLAN_HINT : 0;
}

struct hint hint_of(sqlite3_value *value) {
    struct hint hint = {0};
    if (sqlite3_value_type(value) == SQLITE_BLOB && sqlite3_value_bytes(value) == sizeof hint)
        memcpy(&hint, sqlite3_value_blob(value), sizeof hint);
    return hint;
}
