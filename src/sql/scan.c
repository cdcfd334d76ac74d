#include "sql/scan.h"

enum { LOOKUPS_WITHOUT_INDEX = 2, FEW_ROWS = 16 };

void scan_reset(struct scan *scan, struct bound_table *bound) {
    scan->bound = bound;
    scan->range_count = 0;
    scan->dictionary_filter.column = NULL;
    scan->is_empty = scan->is_listed = scan->takes_all = false;
    scan->row = scan->block_end = scan->candidates = 0;
    scan->order = ANY_ORDER;
    scan->least_end = INT64_MIN;
    scan->indexed = NULL;
    scan->ends = NULL;
    scan->parts = NULL;
    scan->next = 1;
    scan->last = bound_rows(bound);
}

static struct key_range *range_of(struct scan *scan, const struct bound_column *column) {
    for (int i = 0; i < scan->range_count; i++)
        if (scan->ranges[i].column == column)
            return &scan->ranges[i];
    return NULL;
}

void scan_narrow(struct scan *scan, int column, int64_t low, int64_t high) {
    struct key_range *range = range_of(scan, &scan->bound->columns[column]);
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

static NOINLINE uint32_t next_by_time(struct scan *scan) {
    struct row_list *rows = &scan->listed;
    bool is_backward = scan->order == LATEST_FIRST;
    for (;;) {
        if (scan->ends)
            (is_backward ? end_tree_trim_back : end_tree_trim_front)(scan->ends, rows,
                                                                     scan->least_end);
        if (rows->at == rows->end)
            return 0;
        uint32_t row = is_backward ? *--rows->end : *rows->at++;
        if (takes_row(scan, row))
            return row;
    }
}

static bool comes_first(const struct scan *scan, struct row_list a, struct row_list b) {
    bool is_backward = scan->order == LATEST_FIRST;
    uint32_t x = is_backward ? a.end[-1] : *a.at, y = is_backward ? b.end[-1] : *b.at;
    int order =
        COMPARE(bound_key(scan->bound->ts, x), bound_key(scan->bound->ts, y)) ?: COMPARE(x, y);
    return is_backward ? order > 0 : order < 0;
}

static void sift_down(const struct scan *scan, size_t at) {
    struct scan_part *parts = scan->parts->at;
    for (size_t child; (child = 2 * at + 1) < scan->parts->count; at = child) {
        child += child + 1 < scan->parts->count &&
                 comes_first(scan, parts[child + 1].rows, parts[child].rows);
        if (!comes_first(scan, parts[child].rows, parts[at].rows))
            break;
        struct scan_part later = parts[at];
        parts[at] = parts[child];
        parts[child] = later;
    }
}

static NOINLINE uint32_t next_merged(struct scan *scan) {
    scan_parts *parts = scan->parts;
    while (parts->count) {
        struct row_list *rows = &parts->at->rows;
        uint32_t row = scan->order == LATEST_FIRST ? *--rows->end : *rows->at++;
        if (rows->at == rows->end)
            parts->at[0] = parts->at[--parts->count];
        sift_down(scan, 0);
        if (takes_row(scan, row))
            return row;
    }
    return 0;
}

static NOINLINE uint32_t next_listed(struct scan *scan) {
    if (scan->parts)
        return next_merged(scan);
    if (scan->ends || scan->order)
        return next_by_time(scan);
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

size_t scan_rows_left(const struct scan *scan) {
    if (scan->is_listed)
        return scan->listed.end - scan->listed.at;
    return __builtin_popcountll(scan->candidates) + scan->last + (size_t)1 -
           MIN(scan->next, scan->last + 1);
}

void scan_narrow_to_list(struct scan *scan, struct row_list rows) {
    if ((size_t)(rows.end - rows.at) >= scan_rows_left(scan))
        return;
    scan->listed = rows;
    scan->is_listed = true;
}

static bool needs_time_order(const struct scan *scan) {
    return scan->order || scan->least_end > INT64_MIN;
}

// The rows are in order of time.
static struct row_list within(const struct key_range *time, struct row_list rows) {
    if (time->low > time->column->stored->min)
        rows.at = row_list_search(rows, row, bound_key(time->column, row) < time->low);
    if (time->high < time->column->stored->max)
        rows.end = row_list_search(rows, row, bound_key(time->column, row) <= time->high);
    return rows;
}

// Goes by the range's index from now on, if that leaves fewer rows to visit. A scan with an order
// must go by one.
static bool try_index(struct scan *scan, struct key_range *range, const struct key_range *time,
                      struct error *err) {
    struct bound_column *column = range->column;
    bool in_time_order = time && (range == time || range->low == range->high);
    bool is_needed = scan->order && !scan->is_listed;
    if (column->spec->type == SQL_ROW_ID || (needs_time_order(scan) && !in_time_order))
        return true;
    if (!is_needed &&
        (scan_rows_left(scan) <= FEW_ROWS || column->lookups++ < LOOKUPS_WITHOUT_INDEX))
        return true;
    const struct index *index = bound_index(column, in_time_order, err);
    if (!index)
        return false;
    struct row_list rows = index_find(index, range->low, range->high);
    if (in_time_order && range != time)
        rows = within(time, rows);
    bool skips_early_ends = scan->least_end > INT64_MIN && !scan->is_listed;
    if (is_needed || (size_t)(rows.end - rows.at) < scan_rows_left(scan) + skips_early_ends) {
        scan->listed = rows;
        scan->is_listed = true;
        scan->indexed = range;
    }
    return true;
}

static bool choose_index(struct scan *scan, struct error *err) {
    struct bound_table *bound = scan->bound;
    if (needs_time_order(scan))
        scan_narrow(scan, (int)(bound->ts - bound->columns), INT64_MIN, INT64_MAX);
    struct key_range *time = range_of(scan, bound->ts);
    for (struct key_range *r = scan->ranges; r < scan->ranges + scan->range_count; r++)
        if (r != time && !try_index(scan, r, time, err))
            return false;
    bool is_within_time = scan->indexed && scan->indexed->low == scan->indexed->high;
    if (time && !is_within_time && !try_index(scan, time, time, err))
        return false;
    return !scan->indexed || scan->least_end == INT64_MIN ||
           (scan->ends = bound_ends(scan->indexed->column, err));
}

bool scan_start(struct scan *scan, struct error *err) {
    if (scan->is_empty) {
        scan->last = 0;
        scan->is_listed = false;
        return true;
    }
    if (!choose_index(scan, err))
        return false;
    if (scan->indexed) // an index meets its own range
        *scan->indexed = scan->ranges[--scan->range_count];
    scan->takes_all = !scan->is_listed && scan->range_count == 0 &&
                      !scan->dictionary_filter.column && !scan->bound->spec->has_row;
    scan_next(scan);
    return true;
}

static int by_key(const void *a, const void *b, void *unused) {
    (void)unused;
    return COMPARE(((const struct scan_part *)a)->key, ((const struct scan_part *)b)->key);
}

bool scan_start_merged(struct scan *scan, int column, scan_parts *parts, struct error *err) {
    struct bound_table *bound = scan->bound;
    const struct index *index = bound_index(&bound->columns[column], true, err);
    if (!index)
        return false;
    scan_narrow(scan, (int)(bound->ts - bound->columns), INT64_MIN, INT64_MAX);
    vec_sort(parts, by_key, NULL);
    size_t kept = 0;
    for (size_t i = 0; i < parts->count && !scan->is_empty; i++) {
        int64_t key = parts->at[i].key;
        struct row_list rows = within(range_of(scan, bound->ts), index_find(index, key, key));
        if (rows.at < rows.end && (!kept || parts->at[kept - 1].key != key))
            parts->at[kept++] = (struct scan_part){key, rows};
    }
    parts->count = kept;
    scan->parts = parts;
    for (size_t at = kept / 2; at-- > 0;)
        sift_down(scan, at);
    scan_start_listed(scan, (struct row_list){0});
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
