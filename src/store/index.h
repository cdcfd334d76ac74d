// index.h: a table's rows in order of a key, for finding those with a key or in a range of keys.
//
// The range of the keys is cut into equal buckets, about one for each row, so a lookup is one step
// where the keys are spread evenly and a binary search where they are not.
#pragma once

#include "store/table.h"

struct index_order {
    int64_t (*key)(const void *context, uint32_t row);
    // Orders rows of equal key, which otherwise stay in their own order. May be NULL.
    int (*break_tie)(const void *context, uint32_t a, uint32_t b);
    const void *context;
    // If one of these holds the keys, it is read in place of calling `key`.
    const struct column *column;
    const uint32_t *keys; // by row
    // If set, the index is of these rows. They are in the order that `break_tie` gives, if there is
    // one. They are needed only while it is built.
    const uint32_t *rows;
};

// A zeroed index has not been built.
struct index {
    struct index_order order;
    struct scratch memory;
    uint32_t *starts, *rows;
    int64_t min, max;
    unsigned shift;
};

typedef VEC(uint32_t) row_vec;

struct row_list {
    const uint32_t *at, *end;
};

// Of the rows from 1 to `row_count`, or of as many of the order's own.
bool index_build(struct index *index, struct index_order order, uint32_t row_count,
                 struct error *err);
static inline bool index_column(struct index *index, const struct table *table, unsigned column,
                                struct error *err) {
    return index_build(index, (struct index_order){.column = &table->columns[column]}, table->rows,
                       err);
}
// Both bounds are inclusive.
struct row_list index_find(const struct index *index, int64_t low, int64_t high);
void index_deinit(struct index *index);

// The same for one key, and quicker if its bucket is empty or has no other.
static inline struct row_list index_find_key(const struct index *index, int64_t key) {
    if (key < index->min || key > index->max)
        return (struct row_list){index->rows, index->rows};
    const uint32_t *start = &index->starts[((uint64_t)key - index->min) >> index->shift];
    if (index->shift && start[0] < start[1])
        return index_find(index, key, key);
    return (struct row_list){index->rows + start[0], index->rows + start[1]};
}

// The first row of the list for which `is_before`, an expression of `row`, is false. All those for
// which it is true must come first.
#define row_list_search(list, row, is_before)                                                      \
    ({                                                                                             \
        struct row_list rest_ = (list);                                                            \
        while (rest_.at < rest_.end) {                                                             \
            const uint32_t *middle_ = rest_.at + (rest_.end - rest_.at) / 2, row = *middle_;       \
            if (is_before)                                                                         \
                rest_.at = middle_ + 1;                                                            \
            else                                                                                   \
                rest_.end = middle_;                                                               \
        }                                                                                          \
        rest_.at;                                                                                  \
    })
