// table.h: rows of 64-bit integers, kept as packed columns in a spool.
//
// A column is cut into blocks, and a block holds each value's distance from its smallest in as few
// bytes as the largest needs. So a block of equal values, or a column that a trace never uses,
// takes no room. Rows count from 1, and a cell is 0 until it is set.
//
// A table is filled, then sealed, and read once its spool has been mapped.
#pragma once

#include "base/cursor.h"
#include "base/spool.h"

enum { BLOCK_ROWS = 4096, MAX_COLUMNS = 22 };
#define MAX_ROWS (UINT32_MAX - BLOCK_ROWS)

struct block {
    int64_t min, max;
    uint64_t mask;
    uint64_t offset : 56, width : 8; // in the spool, and of a value
};

struct column {
    VEC(struct block) blocks;
    VEC(struct patch {
        uint32_t row, order;
        int64_t value;
    })
    patches;           // for blocks already packed
    int64_t min, max;  // once sealed
    const char *bytes; // once mapped
};

// The block in hand. The gap keeps the cells of one row out of one set of the CPU's cache.
struct tail_column {
    int64_t cells[BLOCK_ROWS], gap[8];
};

struct table {
    struct spool *spool;
    uint32_t rows, tail_start;
    uint32_t stop; // the row before which table_make_room has work to do
    unsigned column_count;
    unsigned used_columns; // the others are zeros so far, and cost no time; it may only grow

    bool is_full; // rows were lost
    struct tail_column *tail;
    struct packing *packing; // the block before the tail; NULL until there is one
    struct column columns[MAX_COLUMNS];
};

void table_init(struct table *table, unsigned column_count, struct spool *spool);
void table_seal(struct table *table);
void table_map(struct table *table, const char *spool_bytes);
void table_deinit(struct table *table);

void table_make_room(struct table *table);
void table_patch(struct table *table, unsigned number, uint32_t row, int64_t value);

static inline uint32_t table_add_row(struct table *table) {
    if (unlikely(table->rows + 1 == table->stop))
        table_make_room(table);
    return ++table->rows;
}

// Sets a cell of the last row.
static inline void table_put(struct table *table, unsigned column, int64_t value) {
    table->tail[column].cells[table->rows % BLOCK_ROWS] = value;
}

static ALWAYS_INLINE void table_set(struct table *table, unsigned column, uint32_t row,
                                    int64_t value) {
    if (unlikely(row < table->tail_start))
        return table_patch(table, column, row, value);
    table->tail[column].cells[row % BLOCK_ROWS] = value;
}

static inline int64_t block_get(const struct block *block, const char *bytes, size_t index) {
    return (int64_t)(block->min +
                     (load_le64(bytes + block->offset + index * block->width) & block->mask));
}

static inline int64_t column_get(const struct column *column, uint32_t row) {
    return block_get(&column->blocks.at[row / BLOCK_ROWS], column->bytes, row % BLOCK_ROWS);
}

static inline void column_prefetch(const struct column *column, uint32_t row) {
    const struct block *block = &column->blocks.at[row / BLOCK_ROWS];
    __builtin_prefetch(column->bytes + block->offset + row % BLOCK_ROWS * block->width);
}

static inline int64_t table_get(const struct table *table, unsigned column, uint32_t row) {
    return column_get(&table->columns[column], row);
}
