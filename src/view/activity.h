// activity.h: how the time of a CPU's or a thread's lane is spent.
//
// The page draws a pixel by the shares of its time, so that a thread that wakes often and does
// little does not look busy. Running totals give those of any cell in a few steps.
#pragma once

#include "view/items.h"

struct activity_times {
    uint64_t of[ACTIVITIES]; // a total may wrap, since only differences count
};

// A zeroed one is empty.
struct activity_totals {
    struct scratch memory;
    const struct items *items;
    enum item_kind kind;
    const uint32_t *rows;
};

static inline bool has_activities(enum item_kind kind) {
    return ITEM_CLASSES[kind].activity_of;
}

// The items and the list of rows outlive them.
bool activity_totals_init(struct activity_totals *totals, const struct items *items,
                          enum item_kind kind, const uint32_t *rows, uint32_t count,
                          struct error *err);
// Of the places in the list from `first`, and before `end`.
struct activity_times activity_between(const struct activity_totals *totals, uint32_t first,
                                       uint32_t end);
void put_activity_times(struct buffer *out, const struct activity_times *times);

static inline void activity_totals_deinit(struct activity_totals *totals) {
    scratch_deinit(&totals->memory);
}
