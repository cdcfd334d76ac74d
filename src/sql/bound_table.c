#include "sql/bound_table.h"

enum { LOOKUPS_WITHOUT_INDEX = 2 };

void bound_init(struct bound_table *bound, const struct sql_table *spec, struct store *store) {
    *bound = (struct bound_table){.spec = spec, .store = store};
    for (const struct sql_column *column = spec->columns; column->name; column++) {
        const struct column *origin = column->stored == NOT_STORED
                                          ? NULL
                                          : &store->tables[spec->table].columns[column->stored];
        bound->columns[bound->column_count++] = (struct bound_column){
            .spec = column,
            .store = store,
            .origin = origin,
            .stored = column->key ? NULL : origin,
            .is_number = origin && !column->key && !column->value && column->type <= SQL_REFERENCE,
        };
    }
}

void bound_deinit(struct bound_table *bound) {
    for (int i = 0; i < bound->column_count; i++)
        index_deinit(&bound->columns[i].index);
}

uint32_t bound_rows(const struct bound_table *bound) {
    return bound->spec->count ? bound->spec->count(bound->store)
                              : bound->store->tables[bound->spec->table].rows;
}

double bound_distinct_keys(const struct bound_table *bound, int column) {
    const struct sql_column *spec = bound->columns[column].spec;
    double rows = MAX(bound_rows(bound), 1);
    if (spec->type == SQL_ROW_ID)
        return rows;
    double most = MAX(rows / 2, 1); // so that an id is the better way in
    if (spec->stored == NOT_STORED)
        return most;
    const struct column *stored = &bound->store->tables[bound->spec->table].columns[spec->stored];
    return MIN((double)((uint64_t)stored->max - stored->min) + 1, most);
}

struct sql_value bound_value(const struct bound_column *column, uint32_t row,
                             struct buffer *scratch) {
    const struct sql_column *spec = column->spec;
    int64_t key = spec->type == SQL_TEXT ? 0 : bound_key(column, row);
    if (spec->value)
        return spec->value((struct sql_cell){column->store, row, key, scratch});
    if (key == 0 && (spec->type == SQL_REFERENCE || spec->type == SQL_NAME))
        return SQL_NULL;
    return is_name_column(spec) ? sql_text(catalog_text(column->store->catalog, key))
                                : sql_integer(key);
}

NOINLINE __attribute__((flatten)) void
bound_result_generally(const struct bound_column *column, uint32_t row, sqlite3_context *context) {
    struct buffer scratch = {0};
    set_result(context, bound_value(column, row, &scratch), &scratch);
}

void scan_reset(struct scan *scan, struct bound_table *bound) {
    scan->bound = bound;
    scan->range_count = 0;
    scan->dictionary_filter.column = NULL;
    scan->is_empty = scan->is_listed = scan->takes_all = false;
    scan->row = scan->block_end = scan->candidates = 0;
    scan->next = 1;
    scan->last = bound_rows(bound);
}

static struct key_range *range_of(struct scan *scan, int column) {
    for (int i = 0; i < scan->range_count; i++)
        if (scan->ranges[i].column == &scan->bound->columns[column])
            return &scan->ranges[i];
    return NULL;
}

void scan_narrow(struct scan *scan, int column, int64_t low, int64_t high) {
    struct key_range *range = range_of(scan, column);
    if (!range) {
        range = &scan->ranges[scan->range_count++];
        *range = (struct key_range){&scan->bound->columns[column], low, high};
    }
    range->low = MAX(range->low, low);
    range->high = MIN(range->high, high);
    scan->is_empty |= range->low > range->high;
    if (range->column->spec->type != SQL_ROW_ID)
        return;
    scan->next = MAX(scan->next, MIN(range->low, (int64_t)scan->last + 1));
    scan->last = MIN(scan->last, MAX(range->high, 0));
}

static inline bool takes_row(const struct scan *scan, uint32_t row) {
    for (const struct key_range *r = scan->ranges; r < scan->ranges + scan->range_count; r++) {
        int64_t key = bound_key(r->column, row);
        if (key < r->low || key > r->high)
            return false;
    }
    return !scan->bound->spec->has_row || scan->bound->spec->has_row(scan->bound->store, row);
}

static bool may_take_block(const struct scan *scan, size_t number) {
    for (const struct key_range *r = scan->ranges; r < scan->ranges + scan->range_count; r++) {
        const struct block *block =
            r->column->stored ? &r->column->stored->blocks.at[number] : NULL;
        if (block && (block->max < r->low || block->min > r->high))
            return false;
    }
    return true;
}

// A bit for each of `count` rows of one block. With no branch for a row, none can be mispredicted.
static uint64_t rows_in_range(const struct key_range *range, uint32_t first, unsigned count) {
    const struct column *column = range->column->stored;
    struct block block = column->blocks.at[first / BLOCK_ROWS];
    uint64_t low = range->low, width = (uint64_t)range->high - low, rows = 0;
    while (count--)
        rows = 2 * rows +
               (block_get(&block, column->bytes, first % BLOCK_ROWS + count) - low <= width);
    return rows;
}

static void pick_candidates(struct scan *scan) {
    enum { MOST = 64 };
    if (scan->next >= scan->block_end) {
        scan->block_end = (scan->next / BLOCK_ROWS + 1) * BLOCK_ROWS;
        if (!may_take_block(scan, scan->next / BLOCK_ROWS)) {
            scan->next = scan->block_end;
            return;
        }
    }
    uint32_t first = scan->first_candidate = scan->next;
    unsigned count = MIN(MIN(scan->block_end, scan->last + 1) - first, MOST);
    scan->next += count;
    scan->candidates = scan->dictionary_filter.column
                           ? dictionary_filter_rows(&scan->dictionary_filter, first, count)
                           : UINT64_MAX >> (MOST - count);
    for (const struct key_range *r = scan->ranges; r < scan->ranges + scan->range_count; r++)
        if (scan->candidates && r->column->stored)
            scan->candidates &= rows_in_range(r, first, count);
}

static NOINLINE uint32_t next_in_order(struct scan *scan) {
    for (;;) {
        while (scan->candidates) {
            uint32_t row = scan->first_candidate + __builtin_ctzll(scan->candidates);
            scan->candidates &= scan->candidates - 1;
            if (takes_row(scan, row))
                return row;
        }
        if (scan->next > scan->last)
            return 0;
        pick_candidates(scan);
    }
}

// Listed rows lie far apart, so each of their cells would miss the cache. As a function of its own,
// GCC would find that this has no effect.
static ALWAYS_INLINE void fetch_ahead(const struct scan *scan) {
    enum { ROWS_AHEAD = 12 };
    if (scan->listed.end - scan->listed.at <= ROWS_AHEAD)
        return;
    for (uint32_t rest = scan->read_columns; rest; rest &= rest - 1) {
        const struct column *origin = scan->bound->columns[__builtin_ctz(rest)].origin;
        if (origin)
            column_prefetch(origin, scan->listed.at[ROWS_AHEAD]);
    }
}

static NOINLINE uint32_t next_listed(struct scan *scan) {
    fetch_ahead(scan);
    while (scan->listed.at < scan->listed.end)
        if (takes_row(scan, *scan->listed.at++))
            return scan->listed.at[-1];
    return 0;
}

void scan_next(struct scan *scan) {
    if (scan->takes_all)
        scan->row = scan->next <= scan->last ? scan->next++ : 0;
    else
        scan->row = scan->is_listed ? next_listed(scan) : next_in_order(scan);
}

static int64_t key_for_index(const void *column, uint32_t row) {
    return bound_key(column, row);
}

// A track's rows are in order of time already.
static struct row_list narrow_by_time(struct scan *scan, const struct key_range *range,
                                      struct row_list rows) {
    const struct sql_table *spec = scan->bound->spec;
    const struct key_range *time = spec->ts ? range_of(scan, spec->ts) : NULL;
    if (!time || range != range_of(scan, spec->track) || range->low != range->high)
        return rows;
    return (struct row_list){
        row_list_search(rows, row, bound_key(time->column, row) < time->low),
        row_list_search(rows, row, bound_key(time->column, row) <= time->high)};
}

size_t scan_rows_left(const struct scan *scan) {
    if (scan->is_listed)
        return scan->listed.end - scan->listed.at;
    return __builtin_popcountll(scan->candidates) + scan->last + (size_t)1 -
           MIN(scan->next, scan->last + 1);
}

// Goes by the range's index from now on, if that leaves fewer rows to visit.
static bool try_index(struct scan *scan, struct key_range *range, struct error *err) {
    struct bound_column *column = range->column;
    if (!column->index.rows) {
        if (column->spec->type == SQL_ROW_ID || ++column->lookups <= LOOKUPS_WITHOUT_INDEX)
            return true;
        struct index_order order = {key_for_index, .context = column, .column = column->stored};
        if (!index_build(&column->index, order, bound_rows(scan->bound), err))
            return false;
    }
    struct row_list rows =
        narrow_by_time(scan, range, index_find(&column->index, range->low, range->high));
    if ((size_t)(rows.end - rows.at) < scan_rows_left(scan)) {
        scan->listed = rows;
        scan->is_listed = true;
        scan->indexed = range;
    }
    return true;
}

bool scan_start(struct scan *scan, struct error *err) {
    enum { FEW_ROWS = 16 };
    if (scan->is_empty)
        return true;
    for (int i = 0; i < scan->range_count && scan_rows_left(scan) > FEW_ROWS; i++)
        if (!try_index(scan, &scan->ranges[i], err))
            return false;
    if (scan->is_listed) // an index meets its own range
        *scan->indexed = scan->ranges[--scan->range_count];
    scan->takes_all = !scan->is_listed && scan->range_count == 0 &&
                      !scan->dictionary_filter.column && !scan->bound->spec->has_row;
    scan_next(scan);
    return true;
}

void scan_start_at(struct scan *scan, struct bound_table *bound, int64_t row) {
    bool (*has_row)(const struct store *, uint32_t) = bound->spec->has_row;
    bool exists = row >= 1 && row <= bound_rows(bound) && (!has_row || has_row(bound->store, row));
    scan->bound = bound;
    scan->row = exists ? row : 0;
    scan->takes_all = true; // of the none that follow
    scan->next = 1;
    scan->last = 0;
}

void scan_start_listed(struct scan *scan, struct row_list rows) {
    scan->listed = rows;
    scan->is_listed = true;
    scan_next(scan);
}
