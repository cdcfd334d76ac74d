// repeated_arrays.h: counts the arrays that a format would merge in another way than the input did.
//
// If a span has two arrays with one key, the second goes on from the first in Perfetto's
// annotations, and replaces its elements in other formats. A zeroed one has met none.
#pragma once

#include "model/batch.h"
#include "model/catalog.h"

struct repeated_arrays {
    size_t known_fields;
    bool has_arrays;
    uint64_t spans;
    VEC(struct slice_stack { VEC(uint64_t) open; }) tracks;
    struct map last_spans; // by track and depth, and by the hash of a key
};

// Takes events in nested form. `appends` is what the format does.
void count_repeated_arrays(struct repeated_arrays *r, struct catalog *catalog,
                           const struct batch *in, bool appends);
void repeated_arrays_deinit(struct repeated_arrays *r);
