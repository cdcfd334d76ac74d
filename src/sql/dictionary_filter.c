#include "sql/dictionary_filter.h"

#include "sql/bound_table.h"

enum verdict { REFUSED = 0, TAKEN = 1, UNJUDGED };

static uint64_t value_count(const struct column *column) {
    return (uint64_t)column->max - column->min + 1;
}

// With about as many values as rows, there is nothing to gain.
bool can_filter(const struct bound_column *column, int op) {
    return is_name_column(column->spec) && column->origin && column->origin->blocks.count &&
           value_count(column->origin) - 1 < column->origin->blocks.count * BLOCK_ROWS / 4 &&
           (op == SQLITE_INDEX_CONSTRAINT_EQ || op == SQLITE_INDEX_CONSTRAINT_GLOB ||
            op == SQLITE_INDEX_CONSTRAINT_LIKE);
}

void dictionary_filter_set(struct dictionary_filter *dictionary_filter,
                           const struct bound_column *column, int op, struct text operand) {
    dictionary_filter->column = column;
    dictionary_filter->op = op;
    dictionary_filter->operand.count = dictionary_filter->verdicts.count = 0;
    buffer_add_text(&dictionary_filter->operand, operand);
}

// LIKE ignores case here, so it takes enough whatever a pragma has made of it.
static NOINLINE enum verdict judge(struct dictionary_filter *dictionary_filter, uint32_t row) {
    struct text name = catalog_text(dictionary_filter->column->store->catalog,
                                    bound_key(dictionary_filter->column, row));
    const char *pattern = buffer_string(&dictionary_filter->operand);
    bool is_met = dictionary_filter->op == SQLITE_INDEX_CONSTRAINT_GLOB
                      ? !sqlite3_strglob(pattern, name.at)
                  : dictionary_filter->op == SQLITE_INDEX_CONSTRAINT_LIKE
                      ? !sqlite3_strlike(pattern, name.at, 0)
                      : text_equal(name, buffer_text(&dictionary_filter->operand));
    bool is_null = name.size == 0 && dictionary_filter->column->spec->type == SQL_NAME;
    return is_met && !is_null ? TAKEN : REFUSED;
}

uint64_t dictionary_filter_rows(struct dictionary_filter *dictionary_filter, uint32_t first,
                                unsigned count) {
    const struct column *origin = dictionary_filter->column->origin;
    if (unlikely(dictionary_filter->verdicts.count == 0))
        buffer_repeat(&dictionary_filter->verdicts, UNJUDGED, value_count(origin));
    struct block block = origin->blocks.at[first / BLOCK_ROWS];
    block.min -= origin->min;
    const char *bytes = origin->bytes;
    uint8_t *verdicts = (uint8_t *)dictionary_filter->verdicts.at;
    uint64_t rows = 0;
    while (count--) {
        uint8_t *verdict = &verdicts[block_get(&block, bytes, first % BLOCK_ROWS + count)];
        if (unlikely(*verdict == UNJUDGED))
            *verdict = judge(dictionary_filter, first + count);
        rows = 2 * rows + *verdict;
    }
    return rows;
}

void dictionary_filter_deinit(struct dictionary_filter *dictionary_filter) {
    buffer_deinit(&dictionary_filter->operand);
    buffer_deinit(&dictionary_filter->verdicts);
}
