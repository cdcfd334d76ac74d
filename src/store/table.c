#include "store/table.h"

#include "base/workers.h"

// A column goes to the spool in extents of this size. The kernel maps the neighbours of a page that
// is read, and those should not be other columns.
#define EXTENT_SIZE (256 * KIB)

enum { MAX_PATCHES = 1 << 19 }; // of a column; then their blocks are packed anew

// A full block, on its way to the spool. A worker packs it once the next is half full, since by
// then most of its spans have ended, and need no patch.
struct packing {
    struct task task;
    enum { PACKING_NOTHING, PACKING_LATER, PACKING_NOW } state;
    struct tail_column *columns; // zeros once it is packed
    unsigned column_count;
    struct block blocks[MAX_COLUMNS];
    struct extent {
        struct buffer bytes;
        size_t first_block; // from which on the offsets are in `bytes`
    } extents[MAX_COLUMNS];
};

void table_init(struct table *table, unsigned column_count, struct spool *spool) {
    assert(column_count <= MAX_COLUMNS);
    *table = (struct table){
        .spool = spool,
        .stop = BLOCK_ROWS,
        .column_count = column_count,
        .used_columns = column_count,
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

#define NARROW(type, to_little_endian)                                                             \
    for (size_t i = 0; i < BLOCK_ROWS; i++)                                                        \
    memcpy(packed + i * sizeof(type), &(type){to_little_endian((type)((uint64_t)cells[i] - min))}, \
           sizeof(type))

// It may write a word too many.
static VECTORIZED void narrow(char *restrict packed, const int64_t *restrict cells, uint64_t min,
                              size_t width) {
    switch (width) {
    case sizeof(uint8_t):
        NARROW(uint8_t, );
        return;
    case sizeof(uint16_t):
        NARROW(uint16_t, htole16);
        return;
    case sizeof(uint32_t):
        NARROW(uint32_t, htole32);
        return;
    case sizeof(uint64_t):
        NARROW(uint64_t, htole64);
        return;
    }
#pragma GCC unroll 8
    for (size_t i = 0; i < BLOCK_ROWS; i++) // each overwrites the unused bytes of the one before
        store_le64(packed + i * width, (uint64_t)cells[i] - min);
}

static struct block pack(struct buffer *out, const int64_t cells[BLOCK_ROWS]) {
    struct block block = bounds_of(cells);
    size_t width = block.width;
    if (width == 0)
        return block;
    narrow(buffer_room(out, (BLOCK_ROWS + 1) * sizeof(uint64_t)), cells, block.min, width);
    block.mask = UINT64_MAX >> (64 - 8 * width);
    block.offset = out->count;
    out->count += BLOCK_ROWS * width;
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

static void pack_columns(struct task *task) {
    struct packing *p = (struct packing *)task;

    for (unsigned i = 0; i < p->column_count; i++) {
        p->blocks[i] = pack(&p->extents[i].bytes, p->columns[i].cells);
        if (p->blocks[i].min || p->blocks[i].max)
            memset(p->columns[i].cells, 0, sizeof p->columns[i].cells);
    }
}

static void start_packing(struct table *table) {
    struct packing *p = table->packing;
    if (!p || p->state != PACKING_LATER)
        return;
    p->column_count = table->used_columns;
    for (unsigned i = 0; i < p->column_count; i++)
        fill_unused(table, table->tail_start / BLOCK_ROWS - 1, p->columns[i].cells);
    p->state = PACKING_NOW;
    if (table->stop)
        task_start(&p->task);
    else // the table is being sealed, so there is nothing to do meanwhile
        pack_columns(&p->task);
}

static void write_extent(struct table *table, unsigned number) {
    struct extent *extent = &table->packing->extents[number];
    struct column *column = &table->columns[number];
    uint64_t start = spool_append(table->spool, extent->bytes.at, extent->bytes.count);
    for (; extent->first_block < column->blocks.count; extent->first_block++)
        if (column->blocks.at[extent->first_block].width)
            column->blocks.at[extent->first_block].offset += start;
    extent->bytes.count = 0;
}

static void finish_packing(struct table *table) {
    struct packing *p = table->packing;
    start_packing(table);
    if (!p || p->state != PACKING_NOW)
        return;
    task_wait(&p->task);

    for (unsigned i = 0; i < table->column_count; i++) {
        *vec_add(&table->columns[i].blocks) = p->blocks[i];
        if (p->extents[i].bytes.count >= EXTENT_SIZE)
            write_extent(table, i);
    }
    p->state = PACKING_NOTHING;
}

static void start_next_block(struct table *table) {
    finish_packing(table);
    if (!table->packing) {
        table->packing = NEW(struct packing);
        *table->packing = (struct packing){{pack_columns}};
    }
    struct tail_column *empty = table->packing->columns;
    table->packing->columns = table->tail;
    table->packing->state = PACKING_LATER;
    table->tail =
        empty || !table->stop ? empty : allocate_zeroed(table->column_count * sizeof *empty);
    table->tail_start += BLOCK_ROWS;
}

void table_make_room(struct table *table) {
    if (table->rows >= MAX_ROWS - 1) {
        table->is_full = true;
        table->rows--;
        return;
    }
    if (table->stop % BLOCK_ROWS)
        start_packing(table);
    else
        start_next_block(table);
    table->stop += BLOCK_ROWS / 2;
}

static void free_tails(struct table *table) {
    if (table->packing) {
        task_wait(&table->packing->task);
        free(table->packing->columns);
        for (unsigned i = 0; i < table->column_count; i++)
            buffer_deinit(&table->packing->extents[i].bytes);
    }
    free(table->packing);
    free(table->tail);
    table->packing = NULL;
    table->tail = NULL;
}

static int by_row(const void *a_, const void *b_, void *context) {
    (void)context;
    const struct patch *a = a_, *b = b_;
    return a->row != b->row ? COMPARE(a->row, b->row) : COMPARE(a->order, b->order);
}

static void apply_patches(struct table *table, struct column *column) {
    SCOPED(buffer_deinit) struct buffer packed = {0};
    vec_sort(&column->patches, by_row, NULL);
    for (size_t i = 0; i < column->patches.count;) {
        const struct patch *patches = column->patches.at;
        size_t block = patches[i].row / BLOCK_ROWS;
        int64_t cells[BLOCK_ROWS];
        unpack(table->spool, column->blocks.at[block], cells);
        for (; i < column->patches.count && patches[i].row / BLOCK_ROWS == block; i++)
            cells[patches[i].row % BLOCK_ROWS] = patches[i].value;
        fill_unused(table, block, cells);
        packed.count = 0;
        column->blocks.at[block] = pack(&packed, cells);
        if (packed.count)
            column->blocks.at[block].offset = spool_append(table->spool, packed.at, packed.count);
    }
    column->patches.count = 0;
}

void table_patch(struct table *table, unsigned number, uint32_t row, int64_t value) {
    if (table->packing->state == PACKING_LATER && table->tail_start - row <= BLOCK_ROWS) {
        table->packing->columns[number].cells[row % BLOCK_ROWS] = value;
        return;
    }
    struct column *column = &table->columns[number];
    struct patch patch = {row, column->patches.count, value};
    *vec_add(&column->patches) = patch;
    if (column->patches.count < MAX_PATCHES)
        return;
    finish_packing(table);
    write_extent(table, number);
    apply_patches(table, column);
}

static void pack_last_block(struct table *table) {
    if (table->rows == 0) { // as in most tables of most traces; its pages stay untouched
        for (unsigned i = 0; i < table->column_count; i++)
            *vec_add(&table->columns[i].blocks) = (struct block){0};
        return;
    }
    start_next_block(table);
    finish_packing(table);
    for (unsigned i = 0; i < table->column_count; i++)
        write_extent(table, i);
}

void table_seal(struct table *table) {
    table->stop = 0;
    pack_last_block(table);
    free_tails(table);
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
    free_tails(table);
    *table = (struct table){0};
}
