// id_literals.h: lets a query compare a column of ids with any spelling of an id (model/ids.h).
//
// SQLite would never take a text for equal to an integer, and shows a table only some conditions.
// So the query's text is changed: `trace_id = '00f067aa0ba902b7'` becomes
// `trace_id IN ('00f067aa0ba902b7', 67667974448284343)`. The text stays in the list, for a column
// of the user's own that has such a name.
#pragma once

#include <sqlite3.h>

// The caller frees the result.
char *expand_id_literals(const char *sql);

// Prepares the statement to run in place of `given`, or gives NULL if that needs no change. Errors
// and the names of columns are best taken from `given`, whose text is the user's.
int prepare_with_id_literals(sqlite3_stmt *given, sqlite3_stmt **expanded);
