// span_rows.h: the columns that every table of `weft top` has for a name of spans.
#pragma once

#include "analysis/timings.h"
#include "base/grid.h"

enum { FUNCTIONS_AFTER_SPANS = 20 };

// Of the finished spans, if there are any.
struct spread {
    int64_t p50, p99;
};

// `by` is the key of a column of labels, or NULL.
void span_rows_add_columns(struct grid *out, const char *by, bool has_states);
// These two put the cells that follow the name and the label. The second joins `count` timings.
void span_rows_put(struct grid *out, const struct span_sums *sums, struct spread spread);
bool span_rows_put_timings(struct grid *out, struct timings *spans, const struct timing *first,
                           size_t count, struct error *err);
