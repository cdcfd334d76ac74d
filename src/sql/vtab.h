// vtab.h: shows the views of a store to SQLite, as virtual tables and table functions.
#pragma once

#include <sqlite3.h>

#include "store/store.h"

// Gives an SQLite result code. The store outlives the connection.
int register_tables(sqlite3 *db, struct store *store);
