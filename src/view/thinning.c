#include "view/thinning.h"

enum { FLAGGED_IN_SUMMARY = EVENTS_IN_FILE / 10, LEAST_FOR_COUNTERS = EVENTS_IN_FILE / 10 };

// The other tables have what belongs to events, or follows from them.
static bool has_events(enum table_number table) {
    return table != TABLE_ARGS && table != TABLE_FLOWS && table != TABLE_THREAD_STATES &&
           table != TABLE_CPU_STRETCHES;
}

uint64_t count_events(const struct store *store) {
    uint64_t events = 0;
    for (enum table_number table = 0; table < TABLES; table++)
        events += has_events(table) ? store->tables[table].rows : 0;
    return events;
}

// Zooms.

static bool fits(const struct timeline_index *index, bool counters, unsigned zoom, uint64_t room) {
    struct window window = zoom_window(index, zoom);
    vec_each (lane, &index->lanes)
        if ((lane->kind == ITEM_COUNTER) == counters)
            for (struct walk walk = walk_start(index, lane, window); walk_next(&walk);)
                if (room-- == 0)
                    return false;
    return true;
}

static unsigned finest_that_fits(const struct timeline_index *index, bool counters, uint64_t room) {
    unsigned zoom = coarsest_zoom(index);
    while (zoom && fits(index, counters, zoom - 1, room))
        zoom--;
    return zoom;
}

// Rows.

static void keep(struct thinning *t, enum table_number table, uint32_t row) {
    if (t->kept[table].at)
        ((uint8_t *)t->kept[table].at)[row / 8] |= 1 << row % 8;
}

static void keep_item(struct thinning *t, const struct store *store, enum item_kind kind,
                      uint32_t row) {
    keep(t, ITEM_CLASSES[kind].table, row);
    const struct table *args = &store->tables[TABLE_ARGS];
    uint32_t set = kind == ITEM_SPAN ? span_get(store, SPAN_ARG_SET, row) : 0;
    for (uint32_t arg = set; set && arg <= args->rows && table_get(args, ARG_SET, arg) == set;
         arg++)
        keep(t, TABLE_ARGS, arg);
}

static void keep_shown(struct thinning *t, const struct timeline_index *index,
                       const struct lane *lane) {
    unsigned finest = finest_zoom(t, lane), last = finest ? coarsest_zoom(index) : 0;
    for (unsigned zoom = finest; zoom <= last; zoom++)
        for (struct walk walk = walk_start(index, lane, zoom_window(index, zoom));
             walk_next(&walk);)
            keep_item(t, index->items.store, lane->kind, walk.cell.row);
}

static void keep_flagged(struct thinning *t, const struct store *store) {
    uint32_t room = FLAGGED_IN_SUMMARY;
    for (uint32_t row = 1; row <= store->tables[TABLE_SPANS].rows && room; row++) {
        if (span_get(store, SPAN_RESULT, row) || span_get(store, SPAN_DUR, row) < 0) {
            keep_item(t, store, ITEM_SPAN, row);
            room--;
        }
    }
}

static void keep_flows(struct thinning *t, const struct table *flows) {
    for (uint32_t row = 1; row <= flows->rows; row++)
        if (is_kept(t, TABLE_SPANS, table_get(flows, FLOW_OUT, row)) &&
            is_kept(t, TABLE_SPANS, table_get(flows, FLOW_IN, row)))
            keep(t, TABLE_FLOWS, row);
}

static bool is_thinned(const struct thinning *t, enum table_number table, bool has_kernel_events) {
    if (table == TABLE_COUNTERS)
        return t->counter_zoom;
    return t->other_zoom ||
           (!has_kernel_events && (table == TABLE_KERNEL_EVENTS || table == TABLE_ARGS));
}

bool thinning_choose(struct thinning *t, const struct timeline_index *index, struct error *err) {
    const struct store *store = index->items.store;
    uint64_t counters = store->tables[TABLE_COUNTERS].rows,
             kernel = store->tables[TABLE_KERNEL_EVENTS].rows;
    uint64_t others = count_events(store) - counters - kernel;
    if (others + counters + kernel <= EVENTS_IN_FILE)
        return true;
    uint64_t room = EVENTS_IN_FILE - MIN(counters, LEAST_FOR_COUNTERS);
    bool has_kernel_events = others + kernel <= room;
    if (others > room)
        t->other_zoom = MAX(finest_that_fits(index, false, room - FLAGGED_IN_SUMMARY), 1);
    t->counter_zoom = finest_that_fits(
        index, true, EVENTS_IN_FILE - MIN(others + (has_kernel_events ? kernel : 0), room));
    for (enum table_number table = 0; table < TABLES; table++)
        if (is_thinned(t, table, has_kernel_events) &&
            !scratch_init(&t->kept[table], store->tables[table].rows / 8 + 1, err))
            return false;
    vec_each (lane, &index->lanes)
        keep_shown(t, index, lane);
    keep_flagged(t, store);
    keep_flows(t, &store->tables[TABLE_FLOWS]);
    return true;
}

void thinning_deinit(struct thinning *t) {
    for (size_t i = 0; i < TABLES; i++)
        scratch_deinit(&t->kept[i]);
}
