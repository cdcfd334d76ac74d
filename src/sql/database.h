// database.h: an SQLite connection whose tables are those of a store.
#pragma once

#include <sqlite3.h>

#include "base/grid.h"
#include "store/store.h"

// The store outlives the connection.
sqlite3 *database_open(struct store *store, struct error *err);
void database_close(sqlite3 **db);

// Runs each statement in turn, and writes the rows of those that have columns. `origin` names the
// text in messages, which give the line and column where SQLite does.
bool database_run(sqlite3 *db, const char *sql, const char *origin, struct grid *out,
                  struct error *err);
// The same, with `run` to step through each statement. It gives SQLite's last result code.
struct statement;
typedef int statement_runner(const struct statement *statement, void *context, struct error *err);
bool database_run_with(sqlite3 *db, const char *sql, const char *origin, statement_runner *run,
                       void *context, struct error *err);
// Finds out without a trace whether the statements may look at arguments. It fails if the first of
// them is wrong, so that nobody waits for a large trace to load only to learn that.
bool database_foresee(const char *sql, const char *origin, bool *reads_args, struct error *err);
