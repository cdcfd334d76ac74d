// items.h: the rows of the store's tables, as things on a timeline.
//
// Each kind of item says which lane a row is in, and how it looks. A lane is one line of the
// timeline, such as the spans of one track at one depth, so its items do not overlap.
#pragma once

#include "store/store.h"

enum item_kind {
    // With the owner and the detail of their lanes.
    ITEM_SPAN,         // track, depth
    ITEM_COUNTER,      // track
    ITEM_CPU,          // source, CPU
    ITEM_STATE,        // thread
    ITEM_LOG,          // thread
    ITEM_SAMPLE,       // thread, name of the event
    ITEM_STACK_SAMPLE, // the same
    ITEM_HEAP,         // process, name of the heap
    ITEM_KINDS
};

struct lane_key {
    uint32_t owner, detail;
};

// web/source.js has these too.
enum cell_flag {
    CELL_FAILED = 1 << 0,
    CELL_UNFINISHED = 1 << 1,
    CELL_WARNING = 1 << 2,
    CELL_OPEN = 1 << 3, // with CELL_UNFINISHED: it may yet end
};

// The states that the page tells apart. web/source.js has them in this order.
enum activity {
    ACTIVITY_RUNNING,
    ACTIVITY_RUNNABLE,
    ACTIVITY_PREEMPTED,
    ACTIVITY_UNINTERRUPTIBLE,
    ACTIVITY_BLOCKED, // or of a CPU, in its idle task
    ACTIVITIES
};

// One item, or several that follow each other in a lane. A zeroed cell has none.
struct cell {
    int64_t start, end;
    double low, high;    // of their weights: a duration, a counter's value, a log's level
    uint32_t row, label; // of the first with the highest weight
    uint32_t count, flags;
};

struct items {
    struct store *store;
    struct time_range range;    // of the timeline
    VEC(int64_t) source_ends;   // by source, if there are several
    struct map unfinished_ends; // by span: one more than how long it may have lasted
};

// Labels that have the same one read the same.
struct label_key {
    uint64_t first, second;
};

struct item_class {
    const char *name;
    enum table_number table;
    unsigned ts;     // a column
    bool is_ordered; // the rows of each lane are in order of time
    // False for a row that is not shown.
    bool (*lane_of)(const struct store *store, uint32_t row, struct lane_key *key);
    // Completes a cell that has the item's start and row.
    void (*describe)(const struct items *items, struct cell *cell);
    void (*format_label)(struct buffer *out, const struct store *store, uint32_t label);
    // These two may be NULL.
    enum activity (*activity_of)(const struct store *store, uint32_t row);
    struct label_key (*label_key)(const struct store *store, uint32_t label);
};

extern const struct item_class ITEM_CLASSES[ITEM_KINDS];

// The store outlives them. A range, if there is one, is shown in place of the store's own.
void items_init(struct items *items, struct store *store, const struct time_range *range);
void items_deinit(struct items *items);

static inline int64_t item_start(const struct items *items, enum item_kind kind, uint32_t row) {
    return store_get(items->store, ITEM_CLASSES[kind].table, ITEM_CLASSES[kind].ts, row);
}

static inline struct cell item_cell(const struct items *items, enum item_kind kind, uint32_t row) {
    int64_t start = item_start(items, kind, row);
    struct cell cell = {start, start, .row = row, .count = 1};
    ITEM_CLASSES[kind].describe(items, &cell);
    return cell;
}

// A counter's NaN gives way to any number.
static inline void cell_append(struct cell *cell, const struct cell *next) {
    if (cell->count == 0) {
        *cell = *next;
        return;
    }
    if (next->high > cell->high || __builtin_isnan(cell->high)) {
        cell->high = next->high;
        cell->row = next->row;
        cell->label = next->label;
    }
    if (next->low < cell->low || __builtin_isnan(cell->low))
        cell->low = next->low;
    cell->end = MAX(cell->end, next->end);
    cell->count += next->count;
    cell->flags |= next->flags;
}
