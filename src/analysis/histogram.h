// histogram.h: percentiles of durations in bounded memory. They are exact for the first few
// hundred, and then within 1%.
#pragma once

#include "base/vec.h"

enum { HISTOGRAM_EXACT = 256, HISTOGRAM_STEP_BITS = 6, HISTOGRAM_STEPS = 1 << HISTOGRAM_STEP_BITS };

// A zeroed one is empty.
struct histogram {
    uint64_t count;

    // The rest is private.
    VEC(int64_t) exact;
    // Each power of two is cut into steps. They are allocated when they are first used.
    VEC(uint64_t *) octaves;
};

// The value is not negative.
void histogram_add(struct histogram *histogram, int64_t value);
void histogram_add_all(struct histogram *histogram, const struct histogram *other);
// It is not empty. `percent` is 0 to 100.
int64_t histogram_percentile(struct histogram *histogram, double percent);
void histogram_deinit(struct histogram *histogram);
