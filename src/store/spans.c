#include "store/spans.h"

static const struct diagnostic AMBIGUOUS_PARENTS = {
    "ambiguous_parents", SEVERITY_INFO,
    "spans and logs whose parent's id fits spans of several processes equally well"};
static const struct diagnostic PARENT_CYCLES = {"parent_cycles", SEVERITY_INFO,
                                                "spans that would be their own ancestors"};

#define TO_BE_FOUND UINT32_MAX // which is no row

struct linker {
    struct store *store;
    struct index by_id; // then by process, then by time; built when it is first needed
    // For each place in the index, how far back the nearest span of its id and process is that ends
    // later; 0 if there is none.
    struct scratch outlasting;
    struct error *err;
};

struct effect {
    struct trace_id cause;
    int64_t ts;
    uint32_t process, self; // the last is a span, or 0 for a log
};

static struct trace_id id_of(const struct store *store, uint32_t span) {
    return store_get_id(store, TABLE_SPANS, SPAN_ID, span);
}

static uint32_t process_of(const struct store *store, uint32_t span) {
    return catalog_track_process(store->catalog, span_get(store, SPAN_TRACK, span));
}

static int64_t low_id_of(const void *store, uint32_t span) {
    return span_get(store, SPAN_ID, span);
}

static int by_rest_of_id(const void *store, uint32_t a, uint32_t b) {
    if (!trace_id_is_set(id_of(store, a)) && !trace_id_is_set(id_of(store, b)))
        return 0;
    int order = COMPARE(id_of(store, a).high, id_of(store, b).high);
    if (order == 0)
        order = COMPARE(process_of(store, a), process_of(store, b));
    return order ? order : COMPARE(span_get(store, SPAN_TS, a), span_get(store, SPAN_TS, b));
}

static int64_t end_of(const struct store *store, uint32_t span) {
    int64_t dur = span_get(store, SPAN_DUR, span);
    return dur < 0 ? INT64_MAX : add_clamped(span_get(store, SPAN_TS, span), dur);
}

static bool build_index(struct linker *l) {
    const struct store *store = l->store;
    uint32_t count = store->tables[TABLE_SPANS].rows;
    if (!index_build(&l->by_id, (struct index_order){low_id_of, by_rest_of_id, store}, count,
                     l->err) ||
        !scratch_init(&l->outlasting, (count + (size_t)1) * sizeof(uint32_t), l->err))
        return false;
    const uint32_t *rows = l->by_id.rows;
    uint32_t *back = l->outlasting.at;
    for (uint32_t i = 1; i < count; i++) {
        if (!trace_id_equal(id_of(store, rows[i - 1]), id_of(store, rows[i])) ||
            process_of(store, rows[i - 1]) != process_of(store, rows[i]))
            continue;
        uint32_t earlier = i - 1;
        int64_t end = end_of(store, rows[i]);
        while (end_of(store, rows[earlier]) <= end && back[earlier])
            earlier -= back[earlier];
        back[i] = end_of(store, rows[earlier]) > end ? i - earlier : 0;
    }
    return true;
}

static struct row_list spans_with(struct linker *l, struct trace_id id) {
    if (l->err->failed || (!l->by_id.rows && !build_index(l)))
        return (struct row_list){0};
    struct row_list all = index_find(&l->by_id, (int64_t)id.low, (int64_t)id.low);
    return (struct row_list){row_list_search(all, row, id_of(l->store, row).high < id.high),
                             row_list_search(all, row, id_of(l->store, row).high <= id.high)};
}

struct neighbours {
    uint32_t before, after;
};

// The last to begin, up to this place in the index, of those that are still open; or else the last.
static uint32_t prefer_open(const struct linker *l, const uint32_t *place, int64_t ts) {
    const uint32_t *back = l->outlasting.at, *open = place;
    while (end_of(l->store, *open) < ts && back[open - l->by_id.rows])
        open -= back[open - l->by_id.rows];
    return end_of(l->store, *open) >= ts ? *open : *place;
}

// Among the spans of one process, those that began next to the effect.
static struct neighbours neighbours_of(const struct linker *l, struct row_list spans,
                                       const struct effect *effect) {
    const uint32_t *after =
        row_list_search(spans, row, span_get(l->store, SPAN_TS, row) <= effect->ts);
    const uint32_t *before = after;
    if (before > spans.at && before[-1] == effect->self)
        before--;
    return (struct neighbours){before > spans.at ? prefer_open(l, before - 1, effect->ts) : 0,
                               after < spans.end ? *after : 0};
}

static int64_t distance(const struct store *store, uint32_t span, int64_t ts) {
    int64_t start = span_get(store, SPAN_TS, span);
    return ts < start ? subtract_clamped(start, ts)
                      : MAX(subtract_clamped(ts, end_of(store, span)), 0);
}

struct nearest {
    uint32_t span;
    int64_t distance;
    bool is_tied;
};

static void consider(const struct store *store, struct nearest *best, uint32_t span, int64_t ts) {
    if (!span)
        return;
    int64_t gap = distance(store, span, ts);
    if (!best->span || gap < best->distance)
        *best = (struct nearest){span, gap, false};
    else if (gap == best->distance)
        best->is_tied = true;
}

static struct row_list of_process(const struct store *store, struct row_list spans,
                                  uint32_t process) {
    return (struct row_list){row_list_search(spans, row, process_of(store, row) < process),
                             row_list_search(spans, row, process_of(store, row) <= process)};
}

static uint32_t find_elsewhere(struct linker *l, struct row_list spans,
                               const struct effect *effect) {
    struct store *store = l->store;
    struct nearest best = {0};
    while (spans.at < spans.end) {
        struct row_list group = of_process(store, spans, process_of(store, *spans.at));
        struct neighbours near = neighbours_of(l, group, effect);
        consider(store, &best, near.before, effect->ts);
        consider(store, &best, near.after, effect->ts);
        spans.at = group.end;
    }
    diagnostics_count(&store->catalog->diagnostics, &AMBIGUOUS_PARENTS, best.is_tied);
    return best.is_tied ? 0 : best.span;
}

static bool is_caused_by_around(const struct store *store, struct trace_id cause, uint32_t around) {
    return around && trace_id_equal(id_of(store, around), cause);
}

static uint32_t find_cause(struct linker *l, const struct effect *effect) {
    struct row_list spans = spans_with(l, effect->cause);
    struct neighbours own = neighbours_of(l, of_process(l->store, spans, effect->process), effect);
    if (own.before || own.after)
        return own.before ? own.before : own.after;
    return find_elsewhere(l, spans, effect);
}

// Most spans have no parent, or the span around them, which takes no index to find.
static void link_to_spans_around(void *store_, struct block_rows rows) {
    const struct store *store = store_;
    const struct table *spans = &store->tables[TABLE_SPANS];
    if (table_block(spans, SPAN_HAS, rows)->max == 0) // so none has ids
        return;
    int64_t arounds[BLOCK_ROWS], lows[BLOCK_ROWS], highs[BLOCK_ROWS];
    table_read_block(spans, SPAN_PARENT, rows, arounds);
    table_read_block(spans, SPAN_PARENT_ID, rows, lows);
    table_read_block(spans, SPAN_PARENT_ID + 1, rows, highs);
    uint32_t *parents = (uint32_t *)store->span_parents.at + rows.first;
    for (size_t i = 0; i < rows.count; i++) {
        struct trace_id cause = {lows[i], highs[i]};
        if (trace_id_is_set(cause))
            parents[i] = is_caused_by_around(store, cause, arounds[i]) ? arounds[i] : TO_BE_FOUND;
    }
}

static void link_spans(struct linker *l, uint32_t *parents) {
    const struct store *store = l->store;
    table_each_block(&store->tables[TABLE_SPANS], link_to_spans_around, l->store);
    for (uint32_t row = 1; row <= store->tables[TABLE_SPANS].rows; row++) {
        if (likely(parents[row] != TO_BE_FOUND))
            continue;
        struct effect effect = {store_get_id(store, TABLE_SPANS, SPAN_PARENT_ID, row),
                                span_get(store, SPAN_TS, row), process_of(store, row), row};
        parents[row] = find_cause(l, &effect);
    }
}

static void link_logs(struct linker *l, uint32_t *spans) {
    const struct store *store = l->store;
    const struct table *logs = &store->tables[TABLE_LOGS];
    for (uint32_t row = 1; row <= logs->rows; row++) {
        struct trace_id cause = store_get_id(store, TABLE_LOGS, LOG_SPAN_ID, row);
        spans[row] = table_get(logs, LOG_AROUND, row);
        if (!trace_id_is_set(cause) || is_caused_by_around(store, cause, spans[row]))
            continue;
        uint32_t process = store->catalog->threads.at[table_get(logs, LOG_THREAD, row)].process;
        spans[row] = find_cause(l, &(struct effect){cause, table_get(logs, LOG_TS, row), process});
    }
}

// Callers choose ids freely, so they can form a ring. Its earliest span becomes a root.
static void cut_cycle(struct store *store, uint32_t *parents, uint32_t member) {
    uint32_t earliest = 0, row = member;
    do {
        if (parents[row] &&
            (!earliest || span_get(store, SPAN_TS, row) < span_get(store, SPAN_TS, earliest)))
            earliest = row;
        row = span_cause(store, row);
    } while (row != member);
    parents[earliest] = 0;
    diagnostics_count(&store->catalog->diagnostics, &PARENT_CYCLES, 1);
}

static bool cut_cycles(struct store *store, uint32_t *parents, struct error *err) {
    uint32_t rows = store->tables[TABLE_SPANS].rows;
    SCOPED(scratch_deinit) struct scratch memory = {0};
    if (!scratch_init(&memory, (rows + (size_t)1) * sizeof(uint32_t), err))
        return false;
    uint32_t *first_seen_from = memory.at;
    for (uint32_t start = 1; start <= rows; start++) {
        uint32_t row = start;
        for (; row && !first_seen_from[row]; row = span_cause(store, row))
            first_seen_from[row] = start;
        if (row && first_seen_from[row] == start)
            cut_cycle(store, parents, row);
    }
    return true;
}

bool store_link_spans(struct store *store, struct error *err) {
    if (store->log_spans.at)
        return true;
    size_t spans = store->tables[TABLE_SPANS].rows, logs = store->tables[TABLE_LOGS].rows;
    struct linker l = {.store = store, .err = err};
    if (scratch_init(&store->span_parents, (spans + 1) * sizeof(uint32_t), err) &&
        scratch_init(&store->log_spans, (logs + 1) * sizeof(uint32_t), err)) {
        link_spans(&l, store->span_parents.at);
        link_logs(&l, store->log_spans.at);
    }
    // Without a lookup, every parent is a span around its child.
    bool may_have_cycles = l.by_id.rows;
    index_deinit(&l.by_id);
    scratch_deinit(&l.outlasting);
    if (!err->failed && (!may_have_cycles || cut_cycles(store, store->span_parents.at, err)))
        return true;
    scratch_deinit(&store->span_parents);
    scratch_deinit(&store->log_spans);
    return false;
}

void span_causes(const struct store *store, struct block_rows rows, uint32_t *causes) {
    int64_t flags[BLOCK_ROWS], arounds[BLOCK_ROWS];
    table_read_block(&store->tables[TABLE_SPANS], SPAN_HAS, rows, flags);
    table_read_block(&store->tables[TABLE_SPANS], SPAN_PARENT, rows, arounds);
    for (uint32_t i = 0; i < rows.count; i++)
        causes[i] = flags[i] & SPAN_HAS_IDS ? span_parent(store, rows.first + i) : arounds[i];
}

bool store_has_id(const struct store *store, struct trace_id id) {
    static const enum span_column COLUMNS[] = {SPAN_ID, SPAN_PARENT_ID, SPAN_ROOT_ID};
    for (uint32_t span = 1; span <= store->tables[TABLE_SPANS].rows; span++)
        for (size_t i = 0; i < COUNT_OF(COLUMNS); i++)
            if (trace_id_equal(store_get_id(store, TABLE_SPANS, COLUMNS[i], span), id))
                return true;
    return false;
}

const struct trace_id *store_pick_id(const struct store *store,
                                     const struct id_readings *readings) {
    const struct trace_id *ids = readings->ids;
    if (readings->count < 2)
        return readings->count ? ids : NULL;
    return ids + (!store_has_id(store, ids[0]) && store_has_id(store, ids[1]));
}
