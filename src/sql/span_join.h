// span_join.h: the modules SPAN_JOIN, SPAN_LEFT_JOIN and SPAN_OUTER_JOIN (docs/perfettosql.md).
#pragma once

#include <sqlite3.h>

// Gives SQLite's result code.
int register_span_joins(sqlite3 *db);
