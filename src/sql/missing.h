// missing.h: what to do about a name that a statement uses and the connection does not know.
#pragma once

#include "sql/draft.h"

// If SQLite's message is about one of Perfetto's columns, puts the tables that have it in the place
// of weft's, from that token on. Were such columns always there, `slice_id` in a join of `log` and
// `slice` would be ambiguous, and a subquery would take it from the wrong table.
bool widen_tables(struct draft *draft, size_t first, const char *message);
// Two ways to lack such a column give no error. SQLite takes `"cat"` for text, and a subquery takes
// it from a built-in table around it, as in `(select count(*) from sched where ucpu = c.ucpu) from
// cpu c`. Mends the first that it finds.
bool widen_misread(struct draft *draft, size_t first);

// These fail the draft, and say whether the name is one of Perfetto's, or what it is nearest to.
int explain_failure(struct draft *draft, const char *at, const char *message);
int explain_macro(struct draft *draft, struct text token);
int explain_module(struct draft *draft, struct text text, const char *modules);
