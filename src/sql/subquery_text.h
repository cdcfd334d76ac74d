// subquery_text.h: tells SQLite which subqueries to copy, where its own choice is quadratic.
//
// It would copy a `with` that is used twice, and a copy has no index by time. It would not copy one
// that names an argument for a join, and only a copy gets an index by that.
#pragma once

// The caller frees the result.
char *steer_subqueries(const char *sql);
