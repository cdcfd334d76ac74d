// hints.h: tells a table of conditions that SQLite would keep from it.
//
// SQLite offers a table only conditions on a bare column. So a join on `b.ts + b.dur > a.ts` or on
// `extract_arg(b.arg_set_id, 'k') = a.x` would read all of `b` for each row of `a`. But it does
// offer a call of a function that the table has overloaded, also through views. So such a condition
// gets a hint beside it:
//
//     b.ts + b.dur > a.ts AND weft_hint(b.ts, weft_ends_by(1, a.ts))
//                         AND weft_hint(b.dur, weft_ends_by(1, a.ts))
//
// A hint is always true, so it changes nothing where `b` is another kind of table. One of weft's
// may leave out the rows that would fail the condition beside it.
#pragma once

#include <sqlite3.h>

#include "sql/arg_index.h"

#define HINT_FUNCTION "weft_hint"
#define START_HINT_FUNCTION "weft_start_hint" // apart, since a plan must know the direction
#define START_FUNCTION "weft_starts_by"
#define END_FUNCTION "weft_ends_by"
#define ARG_FUNCTION "weft_arg_equals"

struct hint {
    enum { HINT_NOTHING, HINT_NO_ROWS, HINT_END, HINT_START, HINT_ARG } kind;
    // For an end: the number of its condition, by which a table knows that its own `ts` and `dur`
    // are summed there. For a start: the same, or 0 if it is compared by itself. For an argument:
    // its key, as a string of the catalog.
    int64_t subject;
    int64_t limit; // the least end; or the greatest start or end
    struct arg_probe probe;
};

// The caller frees the result.
char *add_hints(const char *sql);

int register_hints(sqlite3 *db, struct store *store);
// For xFindFunction.
int find_hint_function(sqlite3_vtab *vtab, int argc, const char *name,
                       void (**function)(sqlite3_context *, int, sqlite3_value **), void **data);
// Of the value that xFilter gets.
struct hint hint_of(sqlite3_value *value);
