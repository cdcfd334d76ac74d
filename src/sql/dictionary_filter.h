// dictionary_filter.h: a condition on a name, which is judged once for each value of the stored
// column that the name comes from. A scan then passes over the other rows at the speed of reading
// that column.
#pragma once

#include "sql/schema.h"

struct bound_column;

// A zeroed one has no condition.
struct dictionary_filter {
    const struct bound_column *column;
    int op; // SQLite's: equal, GLOB or LIKE
    struct buffer operand;
    struct buffer verdicts; // by stored value, from its least
};

bool can_filter(const struct bound_column *column, int op);
void dictionary_filter_set(struct dictionary_filter *dictionary_filter,
                           const struct bound_column *column, int op, struct text operand);
// A bit for each row that may meet the condition, of up to 64 that are in one block.
uint64_t dictionary_filter_rows(struct dictionary_filter *dictionary_filter, uint32_t first,
                                unsigned count);
void dictionary_filter_deinit(struct dictionary_filter *dictionary_filter);
