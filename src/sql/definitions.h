// definitions.h: the functions and macros that a connection knows, and the tables of modules.sql.
#pragma once

#include "sql/draft.h"
#include "sql/query_table.h"

enum definition_kind { DEFINES_TABLE, DEFINES_FUNCTION, DEFINES_TABLE_FUNCTION, DEFINES_MACRO };

// `(name TYPE, ...)`
struct typed_names {
    VEC(char *) names, types;
};

struct definition {
    enum definition_kind kind;
    char *name, *body;
    struct typed_names arguments, columns;
    bool is_built_in;
    struct query_source source; // of a table or a table function
    struct statement spare;     // of a function: its body, while no call runs it
    struct definition *older;
};

// Gives a new connection those of modules.sql.
int definitions_open(sqlite3 *db);
// Closes the connection, which may be NULL, and releases its definitions.
void definitions_close(sqlite3 *db);
// The newest first. One that was replaced is still there, after its replacement.
struct definition *definitions_of(sqlite3 *db);
// Functions, macros and the two kinds of tables each have their own names.
const struct definition *find_definition(sqlite3 *db, struct text name, enum definition_kind kind);

// These two read from the token `*at`, and move it on. The second starts at the word FUNCTION,
// MACRO or VIEW, and ends at the body, which it leaves to its caller.
int parse_typed_names(struct draft *draft, size_t *at, struct typed_names *list);
int parse_definition(struct draft *draft, size_t *at, struct definition *definition);
// The connection takes it, whatever the result.
int add_definition(sqlite3 *db, struct definition *definition, struct text body);
void definition_free(struct definition *definition);
void typed_names_deinit(struct typed_names *list);
// Its place, or -1.
int find_name(const struct typed_names *list, struct text name);
