#include "sql/view.h"

enum { LOOKUPS_WITHOUT_INDEX = 2 };

void view_init(struct view *view, const struct sql_table *spec, struct store *store) {
    *view = (struct view){.spec = spec, .store = store};
    for (const struct sql_column *column = spec->columns; column->name; column++) {
        const struct column *origin = column->stored == NOT_STORED
                                          ? NULL
                                          : &store->tables[spec->table].columns[column->stored];
        view->columns[view->column_count++] = (struct view_column){
            .spec = column,
            .store = store,
            .origin = origin,
            .stored = column->key ? NULL : origin,
            .is_number = origin && !column->key && !column->value && column->type <= SQL_REFERENCE,
        };
    }
}

void view_deinit(struct view *view) {
    for (int i = 0; i < view->column_count; i++)
        index_deinit(&view->columns[i].index);
}

uint32_t view_rows(const struct view *view) {
    return view->spec->count ? view->spec->count(view->store)
                             : view->store->tables[view->spec->table].rows;
}

double view_distinct_keys(const struct view *view, int column) {
    const struct sql_column *spec = view->columns[column].spec;
    double rows = MAX(view_rows(view), 1);
    if (spec->type == SQL_ROW_ID)
        return rows;
    double most = MAX(rows / 2, 1); // so that an id is the better way in
    if (spec->stored == NOT_STORED)
        return most;
    const struct column *stored = &view->store->tables[view->spec->table].columns[spec->stored];
    return MIN((double)((uint64_t)stored->max - stored->min) + 1, most);
}

struct sql_value view_value(const struct view_column *column, uint32_t row,
                            struct buffer *scratch) {
    const struct sql_column *spec = column->spec;
    int64_t key = spec->type == SQL_TEXT ? 0 : view_key(column, row);
    if (spec->value)
        return spec->value((struct sql_cell){column->store, row, key, scratch});
    if (key == 0 && (spec->type == SQL_REFERENCE || spec->type == SQL_NAME))
        return SQL_NULL;
    return is_name_column(spec) ? sql_text(catalog_text(column->store->catalog, key))
                                : sql_integer(key);
}

NOINLINE __attribute__((flatten)) void
view_result_generally(const struct view_column *column, uint32_t row, sqlite3_context *context) {
    struct buffer scratch = {0};
    set_result(context, view_value(column, row, &scratch), &scratch);
}

void scan_reset(struct scan *scan, struct view *view) {
    scan->view = view;
    scan->range_count = 0;
    scan->sieve.column = NULL;
    scan->is_empty = scan->is_listed = scan->takes_all = false;
    scan->row = scan->block_end = scan->candidates = 0;
    scan->next = 1;
    scan->last = view_rows(view);
}

static struct key_range *range_of(struct scan *scan, int column) {
    for (int i = 0; i < scan->range_count; i++)
        if (scan->ranges[i].column == &scan->view->columns[column])
            return &scan->ranges[i];
    return NULL;
}

void scan_narrow(struct scan *scan, int column, int64_t low, int64_t high) {
    struct key_range *range = range_of(scan, column);
    if (!range) {
        range = &scan->ranges[scan->range_count++];
        *range = (struct key_range){&scan->view->columns[column], low, high};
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
        int64_t key = view_key(r->column, row);
        if (key < r->low || key > r->high)
            return false;
    }
    return !scan->view->spec->has_row || scan->view->spec->has_row(scan->view->store, row);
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
    scan->candidates =
        scan->sieve.column ? sieve_rows(&scan->sieve, first, count) : UINT64_MAX >> (MOST - count);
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
        const struct column *origin = scan->view->columns[__builtin_ctz(rest)].origin;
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
    return view_key(column, row);
}

// A track's rows are in order of time already.
static struct row_list narrow_by_time(struct scan *scan, const struct key_range *range,
                                      struct row_list rows) {
    const struct sql_table *spec = scan->view->spec;
    const struct key_range *time = spec->ts ? range_of(scan, spec->ts) : NULL;
    if (!time || range != range_of(scan, spec->track) || range->low != range->high)
        return rows;
    return (struct row_list){row_list_search(rows, row, view_key(time->column, row) < time->low),
                             row_list_search(rows, row, view_key(time->column, row) <= time->high)};
}

size_t scan_rows_left(const struct scan *scan) {
    if (scan->is_listed)
        return scan->listed.end - scan->listed.at;
    return __builtin_popcountll(scan->candidates) + scan->last + (size_t)1 -
           MIN(scan->next, scan->last + 1);
}

// Goes by the range's index from now on, if that leaves fewer rows to visit.
static bool try_index(struct scan *scan, struct key_range *range, struct error *err) {
    struct view_column *column = range->column;
    if (!column->index.rows) {
        if (column->spec->type == SQL_ROW_ID || ++column->lookups <= LOOKUPS_WITHOUT_INDEX)
            return true;
        struct index_order order = {key_for_index, .context = column, .column = column->stored};
        if (!index_build(&column->index, order, view_rows(scan->view), err))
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
    scan->takes_all = !scan->is_listed && scan->range_count == 0 && !scan->sieve.column &&
                      !scan->view->spec->has_row;
    scan_next(scan);
    return true;
}

void scan_start_at(struct scan *scan, struct view *view, int64_t row) {
    bool (*has_row)(const struct store *, uint32_t) = view->spec->has_row;
    bool exists = row >= 1 && row <= view_rows(view) && (!has_row || has_row(view->store, row));
    scan->view = view;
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
