// Asking for each cell as SQLite does would take most of the time. So a block of the store is
// copied if it holds the values as they are, and a value is worked out once for all rows that are
// made of the same.
#include "sql/column_reader.h"

#include "store/samples.h"
#include "store/spans.h"

enum { META_SIZE = 1 << 16 };

struct column_reader {
    cell_maker *make_cell;
    void *context;
    const struct bound_table *bound;
    const struct bound_column *origin;
    struct buffer scratch;
    struct column_page page;
    struct meta_entry {
        int64_t stored;
        uint32_t code;
        uint16_t other; // the one further column that the text is made of, which has few values
        bool is_set, is_known;
    } meta[META_SIZE];
};

static __attribute__((flatten)) struct cell work_out(struct column_reader *f, uint32_t row) {
    f->scratch.count = 0;
    return f->make_cell(f->context, bound_value(f->origin, row, &f->scratch));
}

// Adds a cell for each row, without a branch on whether it is NULL.
#define ADD_CELLS(f, row, first, end, ...)                                                         \
    do {                                                                                           \
        size_t rows_ = (f)->page.rows, count_ = (f)->page.count;                                   \
        for (uint32_t row = (first); (row) < (end); (row)++) {                                     \
            struct cell cell_ = __VA_ARGS__;                                                       \
            (f)->page.is_set[rows_++] = cell_.is_set;                                              \
            (f)->page.values[count_] = cell_.value;                                                \
            count_ += cell_.is_set;                                                                \
        }                                                                                          \
        (f)->page.rows = rows_;                                                                    \
        (f)->page.count = count_;                                                                  \
    } while (0)

static VECTORIZED void repeat_cell(struct column_reader *f, struct cell cell, size_t times) {
    memset(f->page.is_set + f->page.rows, cell.is_set, times);
    f->page.rows += times;
    int64_t *values = f->page.values + f->page.count;
    for (size_t i = 0; cell.is_set && i < times; i++)
        values[i] = cell.value;
    f->page.count += cell.is_set ? times : 0;
}

static inline struct cell cell_of_key(int64_t key, bool zero_is_null) {
    return (struct cell){key, key || !zero_is_null};
}

static void copy_stored(struct column_reader *f, uint32_t first, uint32_t end) {
    const struct block block = f->origin->stored->blocks.at[first / BLOCK_ROWS];
    const char *bytes = f->origin->stored->bytes;
    bool zero_is_null = f->origin->spec->type == SQL_REFERENCE;
    ADD_CELLS(f, row, first, end,
              cell_of_key(block_get(&block, bytes, row % BLOCK_ROWS), zero_is_null));
}

static void copy_keys(struct column_reader *f, uint32_t first, uint32_t end) {
    const struct bound_column origin = *f->origin;
    bool zero_is_null = origin.spec->type == SQL_REFERENCE;
    ADD_CELLS(f, row, first, end, cell_of_key(bound_key(&origin, row), zero_is_null));
}

static inline struct cell recall(struct column_reader *f, int64_t stored, int64_t other,
                                 uint32_t row) {
    struct meta_entry *entry = &f->meta[(uint64_t)stored % META_SIZE];
    if (unlikely(!entry->is_known || entry->stored != stored || entry->other != other)) {
        struct cell cell = work_out(f, row);
        *entry =
            (struct meta_entry){stored, cell.value, other, cell.is_set, other == (uint16_t)other};
    }
    return (struct cell){entry->code, entry->is_set};
}

static void recall_texts(struct column_reader *f, uint32_t first, uint32_t end) {
    const struct block block = f->origin->origin->blocks.at[first / BLOCK_ROWS];
    const char *bytes = f->origin->origin->bytes;
    unsigned made_of = f->origin->spec->made_of;
    const struct table *table = &f->bound->store->tables[f->bound->spec->table];
    ADD_CELLS(f, row, first, end,
              recall(f, block_get(&block, bytes, row % BLOCK_ROWS),
                     made_of ? table_get(table, __builtin_ctz(made_of), row) : 0, row));
}

static bool is_constant_in_block(const struct column_reader *f, size_t block) {
    const struct sql_column *spec = f->origin->spec;
    const struct table *table = &f->bound->store->tables[f->bound->spec->table];
    unsigned parts = spec->made_of | (spec->stored == NOT_STORED ? 0 : 1u << spec->stored);
    for (unsigned rest = parts; rest; rest &= rest - 1)
        if (table->columns[__builtin_ctz(rest)].blocks.at[block].width)
            return false;
    return parts;
}

// The rows are in one block.
static void add_rows(struct column_reader *f, uint32_t first, uint32_t end) {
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

struct column_reader *column_reader_open(const struct bound_column *origin, cell_maker *make_cell,
                                         void *context) {
    struct column_reader *f = NEW(struct column_reader);
    f->make_cell = make_cell;
    f->context = context;
    f->bound = origin->table;
    f->origin = origin;
    return f;
}

void column_reader_close(struct column_reader **reader) {
    if (*reader)
        buffer_deinit(&(*reader)->scratch);
    free(*reader);
    *reader = NULL;
}

const struct column_page *column_read(struct column_reader *f, uint32_t first, uint32_t end) {
    f->page.rows = f->page.count = 0;
    for (uint32_t row = first, stop; row < end; row = stop) {
        stop = MIN((row / BLOCK_ROWS + 1) * BLOCK_ROWS, end);
        add_rows(f, row, stop);
    }
    return &f->page;
}

bool prepare_for_reading(struct store *store, unsigned needs, struct error *err) {
    return (!(needs & NEEDS_LINKS) || store_link_spans(store, err)) &&
           (!(needs & NEEDS_SAMPLE_LINKS) || store_link_samples(store, err));
}
