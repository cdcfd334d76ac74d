// ranges.h: ranges of addresses, which may overlap. A zeroed set is empty.
#pragma once

#include "base/vec.h"

struct range {
    uint64_t start, end;
    uint32_t value, rank;
    uint64_t reach; // the highest end so far, which bounds a search
};

struct ranges {
    VEC(struct range) list;
};

static inline void ranges_add(struct ranges *ranges, struct range range) {
    if (range.start < range.end)
        *vec_add(&ranges->list) = range;
}

// Sorts them by their starts. This comes between any change and the next search.
void ranges_prepare(struct ranges *ranges);
// Of those that hold the address, the one of the highest rank; or NULL.
const struct range *ranges_find(const struct ranges *ranges, uint64_t address);

static inline void ranges_deinit(struct ranges *ranges) {
    vec_deinit(&ranges->list);
}
