// Asking for each cell as SQLite does would take most of the time. So a block of the store is
// copied if it holds the values as they are, and a value is worked out once for all rows that are
// made of the same.
#include "sql/column_reader.h"

#include "store/samples.h"
#include "store/spans.h"

enum { META_SIZE = 1 << 16, FEW_VALUES = BLOCK_ROWS / 2 };

struct column_reader {
    cell_maker *make_cell;
    void *context;
    const struct bound_table *bound;
    const struct bound_column *origin;
    struct buffer scratch;
    struct column_page page;
    struct meta_entry {
        int64_t stored, value;
        uint16_t other; // the one further column that the text is made of, which has few values
        bool is_set, is_known;
    } meta[META_SIZE];
};

static __attribute__((flatten)) struct cell work_out(struct column_reader *r, uint32_t row) {
    r->scratch.count = 0;
    return r->make_cell(r->context, bound_value(r->origin, row, &r->scratch));
}

// Adds a cell for each row, without a branch on whether it is NULL.
#define ADD_CELLS(r, row, first, end, ...)                                                         \
    do {                                                                                           \
        size_t rows_ = (r)->page.rows, count_ = (r)->page.count;                                   \
        for (uint32_t row = (first); (row) < (end); (row)++) {                                     \
            struct cell cell_ = __VA_ARGS__;                                                       \
            (r)->page.is_set[rows_++] = cell_.is_set;                                              \
            (r)->page.values[count_] = cell_.value;                                                \
            count_ += cell_.is_set;                                                                \
        }                                                                                          \
        (r)->page.rows = rows_;                                                                    \
        (r)->page.count = count_;                                                                  \
    } while (0)

static VECTORIZED void repeat_cell(struct column_reader *r, struct cell cell, size_t times) {
    memset(r->page.is_set + r->page.rows, cell.is_set, times);
    r->page.rows += times;
    int64_t *values = r->page.values + r->page.count;
    for (size_t i = 0; cell.is_set && i < times; i++)
        values[i] = cell.value;
    r->page.count += cell.is_set ? times : 0;
}

static inline struct cell cell_of_key(int64_t key, bool zero_is_null) {
    return (struct cell){key, key || !zero_is_null};
}

static void copy_stored(struct column_reader *r, uint32_t first, uint32_t end) {
    const struct block block = r->origin->stored->blocks.at[first / BLOCK_ROWS];
    const char *bytes = r->origin->stored->bytes;
    bool zero_is_null = r->origin->spec->type == SQL_REFERENCE;
    ADD_CELLS(r, row, first, end,
              cell_of_key(block_get(&block, bytes, row % BLOCK_ROWS), zero_is_null));
}

static void copy_keys(struct column_reader *r, uint32_t first, uint32_t end) {
    const struct bound_column origin = *r->origin;
    bool zero_is_null = origin.spec->type == SQL_REFERENCE;
    ADD_CELLS(r, row, first, end, cell_of_key(bound_key(&origin, row), zero_is_null));
}

static inline struct cell recall(struct column_reader *r, int64_t stored, int64_t other,
                                 uint32_t row) {
    struct meta_entry *entry = &r->meta[(uint64_t)stored % META_SIZE];
    if (unlikely(!entry->is_known || entry->stored != stored || entry->other != other)) {
        struct cell cell = work_out(r, row);
        *entry =
            (struct meta_entry){stored, cell.value, other, cell.is_set, other == (uint16_t)other};
    }
    return (struct cell){entry->value, entry->is_set};
}

static void recall_cells(struct column_reader *r, uint32_t first, uint32_t end) {
    const struct block block = r->origin->origin->blocks.at[first / BLOCK_ROWS];
    const char *bytes = r->origin->origin->bytes;
    unsigned made_of = r->origin->spec->made_of;
    const struct table *table = &r->bound->store->tables[r->bound->spec->table];
    ADD_CELLS(r, row, first, end,
              recall(r, block_get(&block, bytes, row % BLOCK_ROWS),
                     made_of ? table_get(table, __builtin_ctz(made_of), row) : 0, row));
}

static bool is_constant_in_block(const struct column_reader *r, size_t block) {
    const struct sql_column *spec = r->origin->spec;
    const struct table *table = &r->bound->store->tables[r->bound->spec->table];
    unsigned parts = spec->made_of | (spec->stored == NOT_STORED ? 0 : 1u << spec->stored);
    for (unsigned rest = parts; rest; rest &= rest - 1)
        if (table->columns[__builtin_ctz(rest)].blocks.at[block].width)
            return false;
    return parts;
}

// If the cells are made of one column that has few values in the block, gives that block.
static const struct block *block_of_few(const struct column_reader *r, size_t number) {
    const struct column *origin = r->origin->spec->made_of ? NULL : r->origin->origin;
    const struct block *block = origin ? &origin->blocks.at[number] : NULL;
    return block && (uint64_t)block->max - block->min < FEW_VALUES ? block : NULL;
}

// Whether all of those are known to give one cell, as all tracks may have one source.
static bool gives_one_cell(const struct column_reader *r, const struct block *block) {
    const struct meta_entry *first = &r->meta[(uint64_t)block->min % META_SIZE];
    for (int64_t step = 0; step <= block->max - block->min; step++) {
        const struct meta_entry *entry = &r->meta[(uint64_t)(block->min + step) % META_SIZE];
        if (!entry->is_known || entry->stored != block->min + step ||
            entry->value != first->value || entry->is_set != first->is_set)
            return false;
    }
    return true;
}

// The rows are in one block.
static void add_rows(struct column_reader *r, uint32_t first, uint32_t end) {
    const struct sql_column *spec = r->origin->spec;
    const struct block *few = block_of_few(r, first / BLOCK_ROWS);
    if (r->bound->spec->has_row) {
        for (uint32_t row = first; row < end; row++)
            if (r->bound->spec->has_row(r->bound->store, row))
                repeat_cell(r, work_out(r, row), 1);
    } else if (is_constant_in_block(r, first / BLOCK_ROWS) || (few && gives_one_cell(r, few))) {
        repeat_cell(r, work_out(r, first), end - first);
    } else if (r->origin->is_number) {
        copy_stored(r, first, end);
    } else if (few || (is_text_type(spec->type) && r->origin->origin &&
                       __builtin_popcount(spec->made_of) <= 1)) {
        recall_cells(r, first, end);
    } else if (!spec->value && !is_text_type(spec->type)) {
        copy_keys(r, first, end);
    } else {
        ADD_CELLS(r, row, first, end, work_out(r, row));
    }
}

struct column_reader *column_reader_open(const struct bound_column *origin, cell_maker *make_cell,
                                         void *context) {
    struct column_reader *r = NEW(struct column_reader);
    r->make_cell = make_cell;
    r->context = context;
    r->bound = origin->table;
    r->origin = origin;
    return r;
}

void column_reader_close(struct column_reader **reader) {
    if (*reader)
        buffer_deinit(&(*reader)->scratch);
    free(*reader);
    *reader = NULL;
}

const struct column_page *column_read(struct column_reader *r, uint32_t first, uint32_t end) {
    r->page.rows = r->page.count = 0;
    for (uint32_t row = first, stop; row < end; row = stop) {
        stop = MIN((row / BLOCK_ROWS + 1) * BLOCK_ROWS, end);
        add_rows(r, row, stop);
    }
    return &r->page;
}

bool prepare_for_reading(struct store *store, unsigned needs, struct error *err) {
    return (!(needs & NEEDS_LINKS) || store_link_spans(store, err)) &&
           (!(needs & NEEDS_SAMPLE_LINKS) || store_link_samples(store, err));
}
