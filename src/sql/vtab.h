// vtab.h: shows the views of a store to SQLite, as virtual tables and table functions.
#pragma once

#include <sqlite3.h>

#include "store/store.h"

// Gives an SQLite result code. The store outlives the connection.
int register_tables(sqlite3 *db, struct store *store);
// The xBestIndex of a table function whose one argument is that column. Without it, `usage` is the
// error.
int plan_function(sqlite3_vtab *vtab, sqlite3_index_info *info, int argument, const char *usage);
// Sets the message, and gives SQLITE_ERROR.
int vtab_fail(sqlite3_vtab *vtab, const char *message);
