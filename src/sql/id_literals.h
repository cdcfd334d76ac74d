// id_literals.h: lets a query compare a column of ids with any spelling of an id (model/ids.h).
//
// SQLite would never take a text for equal to an integer, and shows a table only some conditions.
// So the query's text is changed: `trace_id = '00f067aa0ba902b7'` becomes
// `trace_id IN ('00f067aa0ba902b7', 67667974448284343)`. The text stays in the list, for a column
// of the user's own that has such a name.
#pragma once

// The caller frees the result.
char *expand_id_literals(const char *sql);
