#include "sql/sieve.h"

#include "sql/view.h"

enum verdict { REFUSED = 0, TAKEN = 1, UNJUDGED };

static uint64_t value_count(const struct column *column) {
    return (uint64_t)column->max - column->min + 1;
}

// With about as many values as rows, there is nothing to gain.
bool can_sieve(const struct view_column *column, int op) {
    return is_name_column(column->spec) && column->origin && column->origin->blocks.count &&
           value_count(column->origin) - 1 < column->origin->blocks.count * BLOCK_ROWS / 4 &&
           (op == SQLITE_INDEX_CONSTRAINT_EQ || op == SQLITE_INDEX_CONSTRAINT_GLOB ||
            op == SQLITE_INDEX_CONSTRAINT_LIKE);
}

void sieve_set(struct sieve *sieve, const struct view_column *column, int op, struct text operand) {
    sieve->column = column;
    sieve->op = op;
    sieve->operand.count = sieve->verdicts.count = 0;
    buffer_add_text(&sieve->operand, operand);
}

// LIKE ignores case here, so it takes enough whatever a pragma has made of it.
static NOINLINE enum verdict judge(struct sieve *sieve, uint32_t row) {
    struct text name = catalog_text(sieve->column->store->catalog, view_key(sieve->column, row));
    const char *pattern = buffer_string(&sieve->operand);
    bool is_met = sieve->op == SQLITE_INDEX_CONSTRAINT_GLOB ? !sqlite3_strglob(pattern, name.at)
                  : sieve->op == SQLITE_INDEX_CONSTRAINT_LIKE
                      ? !sqlite3_strlike(pattern, name.at, 0)
                      : text_equal(name, buffer_text(&sieve->operand));
    bool is_null = name.size == 0 && sieve->column->spec->type == SQL_NAME;
    return is_met && !is_null ? TAKEN : REFUSED;
}

uint64_t sieve_rows(struct sieve *sieve, uint32_t first, unsigned count) {
    const struct column *origin = sieve->column->origin;
    if (unlikely(sieve->verdicts.count == 0))
        buffer_repeat(&sieve->verdicts, UNJUDGED, value_count(origin));
    struct block block = origin->blocks.at[first / BLOCK_ROWS];
    block.min -= origin->min;
    const char *bytes = origin->bytes;
    uint8_t *verdicts = (uint8_t *)sieve->verdicts.at;
    uint64_t rows = 0;
    while (count--) {
        uint8_t *verdict = &verdicts[block_get(&block, bytes, first % BLOCK_ROWS + count)];
        if (unlikely(*verdict == UNJUDGED))
            *verdict = judge(sieve, first + count);
        rows = 2 * rows + *verdict;
    }
    return rows;
}

void sieve_deinit(struct sieve *sieve) {
    buffer_deinit(&sieve->operand);
    buffer_deinit(&sieve->verdicts);
}
