// pyramid.h: the index that says what a lane has in each pixel, however many items that is.
//
// The rows of a kind are listed lane by lane, in order of time. Above the list, each level has one
// cell for every FAN_OUT of the level below. A walk takes at each place the highest cell that is
// narrower than a pixel, so it makes a few steps for each pixel, and zoomed out it reads no row.
//
// It is in scratch files, and once built, any number of threads may walk it.
#pragma once

#include "view/activity.h"

enum { FAN_OUT_BITS = 3, FAN_OUT = 1 << FAN_OUT_BITS, MAX_LEVELS = 32 / FAN_OUT_BITS + 1 };

struct lane {
    enum item_kind kind;
    struct lane_key key;
    uint32_t first, count; // places in its kind's list
};

typedef VEC(struct lane) lane_list;

// By kind and key.
int compare_lanes(const void *a, const void *b);

// Where a store lies among events that are being followed.
struct framing {
    struct time_range range; // in which it has them all; spans that were open reach into it
    int64_t origin;          // of the very first
    uint64_t let_go;         // events that no edition can have any more
    int64_t kept_since;      // none of those is after this
    const lane_list *lanes;  // to have even if they are empty; may be NULL, and is not kept
    const char *title;       // of the one trace whose parts the sources are; or NULL
};

struct pyramid {
    struct scratch row_memory, cell_memory;
    uint32_t *rows;
    struct cell *levels[MAX_LEVELS]; // level 0 is the rows themselves
    struct activity_totals totals;   // if its kind has activities
};

// A zeroed one is empty.
struct timeline_index {
    struct items items;
    const struct framing *framing; // NULL for a finished trace
    lane_list lanes; // in order of kind and key, so a track's depths follow each other
    struct pyramid pyramids[ITEM_KINDS];
};

bool timeline_index_build(struct timeline_index *index, struct store *store,
                          const struct framing *framing, struct error *err);
void timeline_index_deinit(struct timeline_index *index);
// NULL for the row 0, and for one that is not shown.
const struct lane *item_lane(const struct timeline_index *index, enum item_kind kind, uint32_t row);

// Items shorter than `step` that start in the same step, counted from `from`, make one cell. It may
// reach up to a step further. With a step of 0, each item is a cell.
struct window {
    int64_t from, to;
    uint64_t step;
};

// Goes through the items that start in a window, ends included. The last one before the window
// comes first, in a cell of its own: it may reach into it, or give a counter its value.
struct walk {
    struct cell cell;

    // The rest is private.
    const struct items *items;
    const struct pyramid *pyramid;
    enum item_kind kind;
    struct window window;
    uint32_t at, inside, end;
    struct cell ahead; // the piece at `at`, if it has been read
};

struct walk walk_start(const struct timeline_index *index, const struct lane *lane,
                       struct window window);
// Goes to the next cell, if there is one.
bool walk_next(struct walk *walk);

static inline uint32_t walk_last_row(const struct walk *walk) {
    return walk->pyramid->rows[walk->at - 1];
}

static inline struct activity_times walk_activity_times(const struct walk *walk) {
    return activity_between(&walk->pyramid->totals, walk->at - walk->cell.count, walk->at);
}

// The whole trace, in at most that many steps.
static inline struct window whole_window(const struct timeline_index *index, uint64_t steps) {
    struct time_range all = index->items.range;
    return (struct window){all.start, all.end, ((uint64_t)all.end - all.start) / steps + 1};
}

// The page asks only for steps that are powers of two. Zoom 0 has the step 0, and zoom 1 the
// step 1.
static inline struct window zoom_window(const struct timeline_index *index, unsigned zoom) {
    struct time_range all = index->items.range;
    return (struct window){all.start, all.end, zoom ? UINT64_C(1) << (zoom - 1) : 0};
}

// At which the whole trace is still a few pixels wide.
static inline unsigned coarsest_zoom(const struct timeline_index *index) {
    return 64 - __builtin_clzll(whole_window(index, 4).step);
}
