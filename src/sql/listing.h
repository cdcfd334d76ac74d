// listing.h: all that a connection's queries can name, for people and as the table `weft_schema`.
#pragma once

#include <sqlite3.h>

#include "base/buffer.h"

enum listed_kind {
    LISTED_TABLE,
    LISTED_VIEW,
    LISTED_TABLE_FUNCTION,
    LISTED_FUNCTION,
    LISTED_MACRO
};

struct listed {
    char *name;
    enum listed_kind kind;
    struct buffer arguments; // with commas between
    int argument_count;
    bool is_built_in;
};

struct listing {
    VEC(struct listed) all;
};

// The user's own come first, and hide those of weft with the same name.
void listing_init(struct listing *listing, sqlite3 *db);
void listing_deinit(struct listing *listing);
// A statement with the same columns, for the caller to finalize. NULL if it has none.
sqlite3_stmt *listed_columns(sqlite3 *db, const struct listed *listed);
// Calls `offer` with the columns of each table that the text names.
void offer_columns(sqlite3 *db, const char *sql, void (*offer)(void *context, const char *name),
                   void *context);

// "table" or "view" if the user has made one of that name, and otherwise NULL.
const char *users_own_type(sqlite3 *db, const char *name);
bool is_built_in_table(sqlite3 *db, const char *name);

// Gives SQLite's result code.
int register_listing(sqlite3 *db);
