#include "store/table.h"

enum { MAX_PATCHES = 1 << 19 }; // of a column; then their blocks are packed anew

void table_init(struct table *table, unsigned column_count, struct spool *spool) {
    assert(column_count <= MAX_COLUMNS);
    *table = (struct table){
        .spool = spool,
        .column_count = column_count,
        .tail = allocate_zeroed(column_count * sizeof *table->tail),
    };
}

static unsigned width_of(uint64_t range) {
    return range ? (71 - __builtin_clzll(range)) / 8 : 0;
}

static VECTORIZED struct block bounds_of(const int64_t cells[BLOCK_ROWS]) {
    int64_t min = cells[0], max = cells[0];
    for (size_t i = 0; i < BLOCK_ROWS; i++) {
        min = MIN(min, cells[i]);
        max = MAX(max, cells[i]);
    }
    return (struct block){min, max, .width = width_of((uint64_t)max - min)};
}

static struct block pack(struct spool *spool, const int64_t cells[BLOCK_ROWS]) {
    struct block block = bounds_of(cells);
    size_t width = block.width;
    if (width == 0)
        return block;
    char packed[BLOCK_ROWS * sizeof(uint64_t)];
#pragma GCC unroll 8
    for (size_t i = 0; i < BLOCK_ROWS; i++) // each overwrites the unused bytes of the one before
        store_le64(packed + i * width, (uint64_t)cells[i] - block.min);
    block.mask = UINT64_MAX >> (64 - 8 * width);
    block.offset = spool_append(spool, packed, BLOCK_ROWS * width);
    return block;
}

static void unpack(struct spool *spool, struct block block, int64_t cells[BLOCK_ROWS]) {
    char packed[(BLOCK_ROWS + 1) * sizeof(uint64_t)];
    size_t size = (size_t)BLOCK_ROWS * block.width;
    spool_read(spool, packed, size, block.offset);
    memset(packed + size, 0, sizeof(uint64_t));
    block.offset = 0;
    for (size_t i = 0; i < BLOCK_ROWS; i++)
        cells[i] = block_get(&block, packed, i);
}

// Cells that are no row's repeat a neighbour, so that they do not widen the block.
static void fill_unused(const struct table *table, size_t block, int64_t cells[BLOCK_ROWS]) {
    if (block == 0)
        cells[0] = cells[1];
    if (block == table->rows / BLOCK_ROWS)
        for (size_t i = table->rows % BLOCK_ROWS + 1; i < BLOCK_ROWS; i++)
            cells[i] = cells[i - 1];
}

static void pack_tail(struct table *table) {
    for (unsigned i = 0; i < table->column_count; i++) {
        struct block block = {0};
        int64_t *cells = table->tail[i].cells;
        if (table->touched >> i & 1) {
            fill_unused(table, table->tail_start / BLOCK_ROWS, cells);
            block = pack(table->spool, cells);
            memset(cells, 0, sizeof table->tail[i].cells);
        }
        *vec_add(&table->columns[i].blocks) = block;
    }
    table->touched = 0;
    table->tail_start += BLOCK_ROWS;
}

void table_pack_tail(struct table *table) {
    if (table->rows < MAX_ROWS - 1)
        return pack_tail(table);
    table->is_full = true;
    table->rows--;
}

static int by_row(const void *a_, const void *b_, void *context) {
    (void)context;
    const struct patch *a = a_, *b = b_;
    return a->row != b->row ? COMPARE(a->row, b->row) : COMPARE(a->order, b->order);
}

static void apply_patches(struct table *table, struct column *column) {
    vec_sort(&column->patches, by_row, NULL);
    for (size_t i = 0; i < column->patches.count;) {
        const struct patch *patches = column->patches.at;
        size_t block = patches[i].row / BLOCK_ROWS;
        int64_t cells[BLOCK_ROWS];
        unpack(table->spool, column->blocks.at[block], cells);
        for (; i < column->patches.count && patches[i].row / BLOCK_ROWS == block; i++)
            cells[patches[i].row % BLOCK_ROWS] = patches[i].value;
        fill_unused(table, block, cells);
        column->blocks.at[block] = pack(table->spool, cells);
    }
    column->patches.count = 0;
}

void table_patch(struct table *table, unsigned number, uint32_t row, int64_t value) {
    struct column *column = &table->columns[number];
    struct patch patch = {row, column->patches.count, value};
    *vec_add(&column->patches) = patch;
    if (column->patches.count == MAX_PATCHES)
        apply_patches(table, column);
}

void table_seal(struct table *table) {
    pack_tail(table);
    free(table->tail);
    table->tail = NULL;
    for (struct column *c = table->columns; c < table->columns + table->column_count; c++) {
        apply_patches(table, c);
        vec_deinit(&c->patches);
        c->min = INT64_MAX;
        c->max = INT64_MIN;
        vec_each (block, &c->blocks) {
            c->min = MIN(c->min, block->min);
            c->max = MAX(c->max, block->max);
        }
    }
}

void table_map(struct table *table, const char *spool_bytes) {
    for (unsigned i = 0; i < table->column_count; i++)
        table->columns[i].bytes = spool_bytes;
}

void table_deinit(struct table *table) {
    for (unsigned i = 0; i < table->column_count; i++) {
        if (table->columns[i].blocks.capacity) // or they are borrowed (image.h)
            vec_deinit(&table->columns[i].blocks);
        vec_deinit(&table->columns[i].patches);
    }
    free(table->tail);
    *table = (struct table){0};
}
