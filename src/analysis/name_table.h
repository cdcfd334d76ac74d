// name_table.h: sums of spans by name, in bounded memory. When there are too many names, the half
// with the least time are joined under OTHER_NAMES.
#pragma once

#include "analysis/histogram.h"
#include "analysis/timings.h"

enum { MOST_NAMES = 4096 };

struct name_row {
    uint32_t name; // among the table's own
    struct span_sums sums;
    struct histogram durations;
};

// A zeroed one is empty.
struct name_table {
    VEC(struct name_row) rows; // by name; the first is for the empty one
    struct string_pool names;
    uint64_t joined; // names so far; it changes whenever rows move
};

// Gives its index. The row is added if need be.
size_t name_table_find(struct name_table *table, struct text name);
void name_table_add_all(struct name_table *table, const struct name_table *other);
// From the most time to the least. After that it takes no more.
void name_table_sort(struct name_table *table);
void name_table_deinit(struct name_table *table);

static inline struct text name_of_row(const struct name_table *table, const struct name_row *row) {
    return string_pool_get(&table->names, row->name);
}
