// quantile.h: exact percentiles, for `weft top` and SQL alike.
#pragma once

#include "base/base.h"

// A percentile lies `fraction` of the way from one value to the next larger one.
struct quantile {
    int64_t below, above;
    double fraction;
};

// Takes time linear in `count`, which is not 0, and reorders the values. `percent` is 0 to 100.
struct quantile quantile_of(int64_t *values, size_t count, double percent);
// The same, as a whole number.
int64_t rounded_quantile_of(int64_t *values, size_t count, double percent);
// Likewise, the value that would be at that index if they were sorted.
int64_t select_rank(int64_t *values, size_t count, size_t rank);
