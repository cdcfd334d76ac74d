// span_rows.h: the columns that every table of `weft top` has for a name of spans.
#pragma once

#include "analysis/timings.h"
#include "base/grid.h"

enum { FUNCTIONS_AFTER_SPANS = 20 };

// Of the finished spans, if there are any.
struct spread {
    int64_t p50, p99;
};

void span_rows_add_columns(struct grid *out);
void span_rows_put(struct grid *out, struct text name, const struct span_sums *sums,
                   struct spread spread);
