#include "reports/span_rows.h"

void span_rows_add_columns(struct grid *out) {
    static const char *const COLUMNS[] = {"name", "count", "total",    "self",      "p50",
                                          "p99",  "max",   "failures", "unfinished"};
    for (size_t i = 0; i < COUNT_OF(COLUMNS); i++)
        grid_add_column(out, COLUMNS[i]);
}

void span_rows_put(struct grid *out, struct text name, const struct span_sums *sums,
                   struct spread spread) {
    grid_text(out, name);
    grid_integer(out, sums->finished + sums->unfinished);
    grid_duration(out, sums->total);
    grid_duration(out, sums->self);
    const int64_t durations[] = {spread.p50, spread.p99, sums->max};
    for (size_t i = 0; i < COUNT_OF(durations); i++)
        sums->finished ? grid_duration(out, durations[i]) : grid_null(out);
    grid_integer(out, sums->failures);
    grid_integer(out, sums->unfinished);
}
