// walk.h: the spans and logs of the execution tree, in the order in which they are shown.
#pragma once

#include "store/store.h"

struct tree_line {
    uint32_t row, depth;
    bool is_log;
};

typedef VEC(struct tree_line) tree_lines;

struct tree_walk {
    const struct store *store;
    struct scratch causes; // by span
    struct index children, logs;
    struct scratch marks; // by span, if an id was given
    VEC(struct tree_level) levels;
    bool takes_logs;
};

// Of all spans, or with `id`, of those that have it, with all above and below them.
bool tree_walk_init(struct tree_walk *walk, struct store *store, const struct trace_id *id,
                    struct error *err);
// Starts at the top, again if need be.
void tree_walk_start(struct tree_walk *walk, bool takes_logs);
// Puts up to `count` further lines in place of those in `lines`. False if there are none.
bool tree_walk_next(struct tree_walk *walk, tree_lines *lines, size_t count);
void tree_walk_deinit(struct tree_walk *walk);
