// series.h: what a profile's sample types mean.
//
// Each sample has a value of each type. Types that belong together are a series: a count and a
// weight, such as `contentions` and `delay`, or the four of a heap.
#pragma once

#include "formats/pprof/tables.h"

enum { MAX_SAMPLE_TYPES = 64, NO_VALUE = MAX_SAMPLE_TYPES };

struct sample_types {
    struct sample_type {
        uint64_t name, unit; // in the table of strings
    } at[MAX_SAMPLE_TYPES];
    size_t count;
    uint64_t default_name;
};

// Each of its values is a place among a sample's, or NO_VALUE.
struct series {
    unsigned count, weight;
    unsigned live_count, live_weight; // only of a heap
    int64_t scale;                    // makes nanoseconds or bytes of a weight
    uint32_t class;                   // of its samples
};

typedef VEC(struct series) series_list;

static inline bool series_is_heap(const struct series *series) {
    return series->live_weight != NO_VALUE;
}

// The one that pprof would show comes first.
series_list pprof_find_series(const struct sample_types *types, struct pprof_tables *tables);
