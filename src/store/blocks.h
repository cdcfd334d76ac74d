// blocks.h: reads a table's columns a block at a time, for passes over all of its rows.
//
// That costs a fraction of reading each cell, and several threads may each take blocks of their
// own.
#pragma once

#include "store/table.h"

// The rows from `first` that lie in one block.
struct block_rows {
    uint32_t first, count;
};

static inline size_t table_block_count(const struct table *table) {
    return table->rows ? table->rows / BLOCK_ROWS + 1 : 0;
}

struct block_rows table_block_rows(const struct table *table, size_t number);

// Its bounds hold for the cells of those rows.
static inline const struct block *table_block(const struct table *table, unsigned column,
                                              struct block_rows rows) {
    return &table->columns[column].blocks.at[rows.first / BLOCK_ROWS];
}

// Puts the cell of the first row at index 0.
void table_read_block(const struct table *table, unsigned column, struct block_rows rows,
                      int64_t cells[BLOCK_ROWS]);

// Calls `work` for the rows of each block, on any thread and in no set order.
void table_each_block(const struct table *table,
                      void (*work)(void *context, struct block_rows rows), void *context);
