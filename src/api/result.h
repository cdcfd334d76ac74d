// result.h: the results of <weft/read.h>. Once one is made it does not change, so that any number
// of streams can read it.
//
// A column's type depends on all its rows, so a query runs to its end first, into a spool. Whole
// tables stay in the store.
#pragma once

#include "api/cells.h"
#include "api/trace.h"
#include "sql/bound_table.h"

struct result_column {
    char *name;
    struct census census;
    const struct bound_column *origin; // in a whole table
};

struct weft_result {
    atomic_uint users; // the caller, and each stream
    struct error err;
    VEC(struct result_column) columns;
    word_list remarks;

    struct spool batches;     // of a query: the cells of each column in turn
    struct weft_trace *trace; // these two of a whole table
    struct bound_table *table;
};
