#include "store/index.h"

static inline int64_t key_of(const struct index *index, uint32_t row) {
    if (index->order.keys)
        return index->order.keys[row];
    return index->order.column ? column_get(index->order.column, row)
                               : index->order.key(index->order.context, row);
}

static inline uint32_t nth_row(const struct index *index, uint32_t n) {
    return index->order.rows ? index->order.rows[n] : n + 1;
}

static uint64_t bucket_of(const struct index *index, int64_t key) {
    return ((uint64_t)key - index->min) >> index->shift;
}

static int compare_rows(const void *a_, const void *b_, void *index_) {
    const struct index *index = index_;
    uint32_t a = *(const uint32_t *)a_, b = *(const uint32_t *)b_;
    int64_t key_a = key_of(index, a), key_b = key_of(index, b);
    int order = COMPARE(key_a, key_b);
    if (order == 0 && index->order.break_tie)
        order = index->order.break_tie(index->order.context, a, b);
    return order ? order : COMPARE(a, b);
}

static void sort_bucket(struct index *index, uint32_t *rows, size_t count) {
    for (size_t i = 1; i < count; i++)
        if (compare_rows(&rows[i - 1], &rows[i], index) > 0)
            return qsort_r(rows, count, sizeof *rows, compare_rows, index);
}

static void find_bounds(struct index *index, uint32_t row_count) {
    if (index->order.column && row_count) {
        index->min = index->order.column->min;
        index->max = index->order.column->max;
        return;
    }
    index->min = index->max = row_count ? key_of(index, nth_row(index, 0)) : 0;
    for (uint32_t n = 1; n < row_count; n++) {
        int64_t key = key_of(index, nth_row(index, n));
        index->min = MIN(index->min, key);
        index->max = MAX(index->max, key);
    }
}

bool index_build(struct index *index, struct index_order order, uint32_t row_count,
                 struct error *err) {
    *index = (struct index){.order = order};
    find_bounds(index, row_count);
    while (bucket_of(index, index->max) > row_count)
        index->shift++;
    uint64_t buckets = bucket_of(index, index->max) + 1;
    if (!scratch_init(&index->memory, (buckets + 2 + row_count) * sizeof(uint32_t), err))
        return false;
    uint32_t *starts = index->starts = index->memory.at;
    index->rows = starts + buckets + 2;
    // A counting sort. Each start is kept one place late, and is in its place when all are filled.
    for (uint32_t n = 0; n < row_count; n++)
        starts[bucket_of(index, key_of(index, nth_row(index, n))) + 2]++;
    for (size_t i = 2; i < buckets + 2; i++)
        starts[i] += starts[i - 1];
    for (uint32_t n = 0; n < row_count; n++) {
        uint32_t row = nth_row(index, n);
        index->rows[starts[bucket_of(index, key_of(index, row)) + 1]++] = row;
    }
    if (index->shift || (order.break_tie && !order.rows))
        for (size_t i = 0; i < buckets; i++)
            sort_bucket(index, index->rows + starts[i], starts[i + 1] - starts[i]);
    return true;
}

static struct row_list rows_near(const struct index *index, int64_t key) {
    const uint32_t *start = &index->starts[bucket_of(index, key)];
    return (struct row_list){index->rows + start[0], index->rows + start[1]};
}

struct row_list index_find(const struct index *index, int64_t low, int64_t high) {
    low = MAX(low, index->min);
    high = MIN(high, index->max);
    if (low > high)
        return (struct row_list){index->rows, index->rows};
    struct row_list first = rows_near(index, low), last = rows_near(index, high);
    if (index->shift == 0)
        return (struct row_list){first.at, last.end};
    return (struct row_list){row_list_search(first, row, key_of(index, row) < low),
                             row_list_search(last, row, key_of(index, row) <= high)};
}

void index_deinit(struct index *index) {
    scratch_deinit(&index->memory);
    *index = (struct index){0};
}
