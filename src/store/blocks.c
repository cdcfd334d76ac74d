#include "store/blocks.h"

#include "base/workers.h"

enum { TASK_BLOCKS = 16 }; // worth waking a worker for

struct block_rows table_block_rows(const struct table *table, size_t number) {
    uint32_t first = MAX(number * BLOCK_ROWS, 1);
    return (struct block_rows){first, MIN((number + 1) * BLOCK_ROWS - 1, table->rows) - first + 1};
}

void table_read_block(const struct table *table, unsigned column, struct block_rows rows,
                      int64_t cells[BLOCK_ROWS]) {
    const struct block block = *table_block(table, column, rows);
    const char *bytes = table->columns[column].bytes;
    size_t skipped = rows.first % BLOCK_ROWS;
    for (size_t i = 0; i < rows.count; i++)
        cells[i] = block_get(&block, bytes, skipped + i);
}

struct block_job {
    const struct table *table;
    void (*work)(void *context, struct block_rows rows);
    void *context;
};

static void work_on_blocks(void *job_, size_t task) {
    const struct block_job *job = job_;
    size_t end = MIN((task + 1) * TASK_BLOCKS, table_block_count(job->table));
    for (size_t number = task * TASK_BLOCKS; number < end; number++)
        job->work(job->context, table_block_rows(job->table, number));
}

void table_each_block(const struct table *table,
                      void (*work)(void *context, struct block_rows rows), void *context) {
    parallel_for((table_block_count(table) + TASK_BLOCKS - 1) / TASK_BLOCKS, work_on_blocks,
                 &(struct block_job){table, work, context});
}
