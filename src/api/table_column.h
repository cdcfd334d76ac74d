// table_column.h: a column of a whole table as Arrow's arrays, straight from the store.
#pragma once

#include "api/cells.h"
#include "model/string_pool.h"
#include "sql/column_reader.h"

// Looks at the values only if the column's type leaves a doubt. `names_are_utf8` says so of all the
// catalog's strings.
struct census table_column_census(const struct bound_column *origin, bool names_are_utf8);

// Zeroed but for its first three members, it is ready. It must stay where it is.
struct table_column {
    const struct bound_column *origin;
    enum arrow_type type;
    bool is_mixed; // so each cell is looked at

    // The rest is private.
    struct column_reader *reader;
    struct string_pool codes;
    struct buffer texts; // those of the codes, with room behind them
    VEC(struct text_place { size_t start, size; }) places;
    size_t longest;
    struct array *repeating; // the last array whose rows were all `repeated`
    struct cell repeated;
};

// The rows are those of a page. The caller releases the array.
struct array *table_column_read(struct table_column *column, uint32_t first, uint32_t end);
void table_column_deinit(struct table_column *column);
