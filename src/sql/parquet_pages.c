// Asking for each cell as SQLite does would take most of the time. So a block of the store is
// copied if it holds the values as they are, and a value is worked out once for all rows that are
// made of the same.
#include "sql/parquet_pages.h"

enum { PAGE_ROWS = 4 * BLOCK_ROWS, META_SIZE = 1 << 16 };

struct cell {
    int64_t value;
    bool is_set;
};

struct page_filler {
    struct parquet_column *column;
    const struct bound_table *bound;
    const struct bound_column *origin;
    struct buffer scratch;
    size_t rows, count;
    bool is_set[PAGE_ROWS];
    int64_t values[PAGE_ROWS];
    struct meta_entry {
        int64_t stored;
        uint32_t code;
        uint16_t other; // the one further column that the text is made of, which has few values
        bool is_set, is_known;
    } meta[META_SIZE];
};

static __attribute__((flatten)) struct cell work_out(struct page_filler *f, uint32_t row) {
    f->scratch.count = 0;
    struct sql_value value = bound_value(f->origin, row, &f->scratch);
    if (value.kind == VALUE_INTEGER && f->column->type == PARQUET_INTEGER)
        return (struct cell){value.integer, true};
    if (value.kind == VALUE_REAL)
        return (struct cell){(int64_t)bits_of_real(value.real), true};
    if (value.kind == VALUE_TEXT && f->column->type == PARQUET_TEXT)
        return (struct cell){parquet_column_code(f->column, value.text), true};
    return (struct cell){0};
}

// Adds a cell for each row, without a branch on whether it is NULL.
#define ADD_CELLS(f, row, first, end, ...)                                                         \
    do {                                                                                           \
        size_t rows_ = (f)->rows, count_ = (f)->count;                                             \
        for (uint32_t row = (first); (row) < (end); (row)++) {                                     \
            struct cell cell_ = __VA_ARGS__;                                                       \
            (f)->is_set[rows_++] = cell_.is_set;                                                   \
            (f)->values[count_] = cell_.value;                                                     \
            count_ += cell_.is_set;                                                                \
        }                                                                                          \
        (f)->rows = rows_;                                                                         \
        (f)->count = count_;                                                                       \
    } while (0)

static VECTORIZED void repeat_cell(struct page_filler *f, struct cell cell, size_t times) {
    memset(f->is_set + f->rows, cell.is_set, times);
    f->rows += times;
    int64_t *values = f->values + f->count;
    for (size_t i = 0; cell.is_set && i < times; i++)
        values[i] = cell.value;
    f->count += cell.is_set ? times : 0;
}

static inline struct cell cell_of_key(int64_t key, bool zero_is_null) {
    return (struct cell){key, key || !zero_is_null};
}

static void copy_stored(struct page_filler *f, uint32_t first, uint32_t end) {
    const struct block block = f->origin->stored->blocks.at[first / BLOCK_ROWS];
    const char *bytes = f->origin->stored->bytes;
    bool zero_is_null = f->origin->spec->type == SQL_REFERENCE;
    ADD_CELLS(f, row, first, end,
              cell_of_key(block_get(&block, bytes, row % BLOCK_ROWS), zero_is_null));
}

static void copy_keys(struct page_filler *f, uint32_t first, uint32_t end) {
    const struct bound_column origin = *f->origin;
    bool zero_is_null = origin.spec->type == SQL_REFERENCE;
    ADD_CELLS(f, row, first, end, cell_of_key(bound_key(&origin, row), zero_is_null));
}

static inline struct cell recall(struct page_filler *f, int64_t stored, int64_t other,
                                 uint32_t row) {
    struct meta_entry *entry = &f->meta[(uint64_t)stored % META_SIZE];
    if (unlikely(!entry->is_known || entry->stored != stored || entry->other != other)) {
        struct cell cell = work_out(f, row);
        *entry =
            (struct meta_entry){stored, cell.value, other, cell.is_set, other == (uint16_t)other};
    }
    return (struct cell){entry->code, entry->is_set};
}

static void recall_texts(struct page_filler *f, uint32_t first, uint32_t end) {
    const struct block block = f->origin->origin->blocks.at[first / BLOCK_ROWS];
    const char *bytes = f->origin->origin->bytes;
    unsigned made_of = f->origin->spec->made_of;
    const struct table *table = &f->bound->store->tables[f->bound->spec->table];
    ADD_CELLS(f, row, first, end,
              recall(f, block_get(&block, bytes, row % BLOCK_ROWS),
                     made_of ? table_get(table, __builtin_ctz(made_of), row) : 0, row));
}

static bool is_constant_in_block(const struct page_filler *f, size_t block) {
    const struct sql_column *spec = f->origin->spec;
    const struct table *table = &f->bound->store->tables[f->bound->spec->table];
    unsigned parts = spec->made_of | (spec->stored == NOT_STORED ? 0 : 1u << spec->stored);
    for (unsigned rest = parts; rest; rest &= rest - 1)
        if (table->columns[__builtin_ctz(rest)].blocks.at[block].width)
            return false;
    return parts;
}

// The rows are in one block.
static void add_rows(struct page_filler *f, uint32_t first, uint32_t end) {
    const struct sql_column *spec = f->origin->spec;
    if (f->bound->spec->has_row) {
        for (uint32_t row = first; row < end; row++)
            if (f->bound->spec->has_row(f->bound->store, row))
                repeat_cell(f, work_out(f, row), 1);
    } else if (is_constant_in_block(f, first / BLOCK_ROWS)) {
        repeat_cell(f, work_out(f, first), end - first);
    } else if (f->origin->is_number) {
        copy_stored(f, first, end);
    } else if (is_text_type(spec->type) && f->origin->origin &&
               __builtin_popcount(spec->made_of) <= 1) {
        recall_texts(f, first, end);
    } else if (!spec->value && !is_text_type(spec->type)) {
        copy_keys(f, first, end);
    } else {
        ADD_CELLS(f, row, first, end, work_out(f, row));
    }
}

static void finish_page(struct page_filler *f) {
    if (f->rows)
        parquet_column_add(f->column,
                           &(struct parquet_page){f->rows, f->count, f->is_set, f->values});
    f->rows = f->count = 0;
}

void parquet_fill_column(struct parquet_column *column, const struct bound_table *bound,
                         const struct bound_column *origin, uint32_t first, uint32_t end) {
    struct page_filler *f = NEW(struct page_filler);
    f->column = column;
    f->bound = bound;
    f->origin = origin;
    for (uint32_t row = first, stop; row < end; row = stop) {
        stop = MIN((row / BLOCK_ROWS + 1) * BLOCK_ROWS, end);
        if (f->rows + (stop - row) > PAGE_ROWS)
            finish_page(f);
        add_rows(f, row, stop);
    }
    finish_page(f);
    parquet_column_finish(column);
    buffer_deinit(&f->scratch);
    free(f);
}
