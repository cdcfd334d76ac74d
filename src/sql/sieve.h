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
// A bit for each row that may meet the condition, of up to 64 that are in one block.
uint64_t sieve_rows(struct sieve *sieve, uint32_t first, unsigned count);
void sieve_deinit(struct sieve *sieve);
