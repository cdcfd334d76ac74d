// column_reader.h: reads one SQL column a page at a time, without SQLite.
//
// It only reads the store, so columns may be read side by side.
#pragma once

#include "sql/bound_table.h"

enum { PAGE_ROWS = 4 * BLOCK_ROWS };

// An integer, the bits of a real, or a code for a text.
struct cell {
    int64_t value;
    bool is_set;
};

struct column_page {
    size_t rows, count;
    bool is_set[PAGE_ROWS];
    int64_t values[PAGE_ROWS]; // of the `count` rows that are set
};

// It is not asked about plain integers, nor again about a value that the reader remembers.
typedef struct cell cell_maker(void *context, struct sql_value value);

struct column_reader;

struct column_reader *column_reader_open(const struct bound_column *origin, cell_maker *make_cell,
                                         void *context);
void column_reader_close(struct column_reader **reader);

// Where a page ends that starts at the row `first`.
static inline uint32_t page_end(uint32_t first, uint32_t end) {
    return MIN((uint64_t)first / BLOCK_ROWS * BLOCK_ROWS + PAGE_ROWS, end);
}

// Takes the rows from `first` up to `end`, which is at most page_end. The page lasts until the next
// call.
const struct column_page *column_read(struct column_reader *r, uint32_t first, uint32_t end);
// Gives a table's columns what they need, so that they can be read.
bool prepare_for_reading(struct store *store, unsigned needs, struct error *err);
