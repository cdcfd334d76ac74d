// function_table.h: samples summed by the names of functions.
//
// A profile has an entry for each stack, and each process that loads its libraries at new addresses
// has new stacks. This table has a row for each function, and no id of the catalog, so it can take
// samples for ever.
#pragma once

#include "analysis/profile.h"

struct sample_sum {
    int64_t count, periods, without_period;
};

struct function_sums {
    uint32_t event, name; // among the table's names; the second is 0 for what had no stack
    struct sample_sum self, total;
    uint64_t last_stack; // that has counted in `total`
};

// A zeroed one is empty.
struct function_table {
    struct string_pool names;
    VEC(struct function_sums) rows;
    struct map numbers; // by event and name; one more than the index
    uint64_t stacks;
};

// Moves the profile's samples here, and leaves it with only its `events`.
void function_table_take(struct function_table *table, struct profile *profile);
void function_table_add_all(struct function_table *table, const struct function_table *other);
// If it has too many rows, it joins the lighter half as OTHER_NAMES, and counts them.
void function_table_bound(struct function_table *table, struct diagnostics *diagnostics);
void function_table_deinit(struct function_table *table);
