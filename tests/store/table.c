// A table against a plain array.
#include "store/table.h"

#include "random.h"
#include "store/blocks.h"

enum { WIDTHS = 9, UNUSED_COLUMN = WIDTHS, SPARSE_COLUMN, COLUMNS };

struct pair {
    struct spool spool;
    struct table table;
    int64_t (*cells)[COLUMNS];
};

static void start(struct pair *p, uint32_t rows) {
    *p = (struct pair){.cells = allocate_zeroed((rows + 1) * sizeof *p->cells)};
    table_init(&p->table, COLUMNS, &p->spool);
}

// Column n needs n bytes for each value.
static void add_rows(struct pair *p, uint32_t count) {
    while (count--) {
        uint32_t row = table_add_row(&p->table);
        for (unsigned i = 0; i < WIDTHS; i++)
            table_put(&p->table, i, p->cells[row][i] = random_from(-1000, 8 * i));
        if (random_below(2 * (size_t)BLOCK_ROWS) == 0)
            table_put(&p->table, SPARSE_COLUMN, p->cells[row][SPARSE_COLUMN] = INT64_MIN);
    }
}

static void patch(struct pair *p, unsigned column, size_t count) {
    while (count--) {
        uint32_t row = 1 + random_below(p->table.rows);
        p->cells[row][column] = random_from(-5, random_below(65));
        table_set(&p->table, column, row, p->cells[row][column]);
    }
}

static void check_column(const struct pair *p, unsigned column) {
    int64_t min = INT64_MAX, max = INT64_MIN;
    for (uint32_t row = 1; row <= p->table.rows; row++) {
        int64_t wanted = p->cells[row][column];
        const struct block *block = &p->table.columns[column].blocks.at[row / BLOCK_ROWS];
        CHECK_EQUAL(table_get(&p->table, column, row), wanted);
        CHECK(block->min <= wanted && wanted <= block->max);
        min = MIN(min, wanted);
        max = MAX(max, wanted);
    }
    if (p->table.rows) {
        CHECK_EQUAL(p->table.columns[column].min, min);
        CHECK_EQUAL(p->table.columns[column].max, max);
    }
}

struct block_check {
    const struct pair *pair;
    uint8_t *visits; // by row
};

static void check_block(void *check_, struct block_rows rows) {
    const struct block_check *check = check_;
    int64_t cells[BLOCK_ROWS];
    for (unsigned column = 0; column < COLUMNS; column++) {
        table_read_block(&check->pair->table, column, rows, cells);
        for (size_t i = 0; i < rows.count; i++)
            CHECK_EQUAL(cells[i], check->pair->cells[rows.first + i][column]);
    }
    for (size_t i = 0; i < rows.count; i++)
        check->visits[rows.first + i]++;
}

static void check_blocks(const struct pair *p) {
    struct block_check check = {p, allocate_zeroed(p->table.rows + 1)};
    table_each_block(&p->table, check_block, &check);
    for (uint32_t row = 0; row <= p->table.rows; row++)
        CHECK_EQUAL(check.visits[row], row > 0);
    free(check.visits);
}

static void seal_and_check(struct pair *p, uint32_t rows) {
    struct error err = {0};
    table_seal(&p->table);
    const char *bytes = spool_map(&p->spool, &err);
    CHECK(bytes);
    table_map(&p->table, bytes);
    CHECK_EQUAL(p->table.rows, rows);
    for (unsigned column = 0; column < COLUMNS; column++)
        check_column(p, column);
    check_blocks(p);
}

static void pair_deinit(struct pair *p) {
    table_deinit(&p->table);
    spool_deinit(&p->spool);
    free(p->cells);
}

static void test_widths(uint32_t rows) {
    SCOPED(pair_deinit) struct pair p;
    start(&p, rows);
    add_rows(&p, rows);
    seal_and_check(&p, rows);
    for (unsigned column = 0; column <= UNUSED_COLUMN; column++)
        vec_each (block, &p.table.columns[column].blocks)
            CHECK(block->width <= column % WIDTHS);
}

static void test_patches(uint32_t rows, size_t patches) {
    enum { ROUNDS = 8 };
    SCOPED(pair_deinit) struct pair p;
    start(&p, rows * ROUNDS);
    for (int round = 0; round < ROUNDS; round++) {
        add_rows(&p, rows);
        patch(&p, 1, patches);
        patch(&p, round, 3);
        patch(&p, SPARSE_COLUMN, 3);
    }
    seal_and_check(&p, rows * ROUNDS);
}

int main(void) {
    static const uint32_t SIZES[] = {0, 1, BLOCK_ROWS - 1, BLOCK_ROWS, BLOCK_ROWS + 1, 20000};
    for (size_t i = 0; i < COUNT_OF(SIZES); i++)
        test_widths(SIZES[i]);
    test_patches(10, 10);
    test_patches(BLOCK_ROWS, 100);
    test_patches(16000, 100000); // the spool goes to a file, and patches are applied on the way
    return 0;
}
