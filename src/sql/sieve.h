// sieve.h: a condition on a name, which is judged once for each value of the stored column that the
// name comes from. A scan then passes over the other rows at the speed of reading that column.
#pragma once

#include "sql/schema.h"

struct view_column;

// A zeroed one has no condition.
struct sieve {
    const struct view_column *column;
    int op; // SQLite's: equal, GLOB or LIKE
    struct buffer operand;
    struct buffer verdicts; // by stored value, from its least
};

bool can_sieve(const struct view_column *column, int op);
void sieve_set(struct sieve *sieve, const struct view_column *column, int op, struct text operand);
// The first row from `row` up to `end` that may meet the condition, or `end`. All are in one block.
uint32_t sieve_skip(struct sieve *sieve, uint32_t row, uint32_t end);
void sieve_deinit(struct sieve *sieve);
