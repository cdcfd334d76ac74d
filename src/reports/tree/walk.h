// walk.h: the spans and logs of the execution tree, in the order in which they are shown.
#pragma once

#include "store/store.h"

struct tree_line {
    uint32_t row, depth;
    bool is_log;
};

typedef VEC(struct tree_line) tree_lines;

// Some spans, each with all that is below it and the way down to it. With neither, all of them.
struct tree_part {
    const struct trace_id *id; // those that have it as their own, their parent's or their root's
    const id_list *requests;   // these, in this order; none is below another
};

struct tree_walk {
    const struct store *store;
    struct scratch causes; // by span
    struct index children, logs;
    struct scratch marks; // by span, unless all are shown
    VEC(struct tree_level) levels;
    bool takes_logs;
    const id_list *requests;
    size_t requests_done;
    id_list way; // down to the last request; its spans are marked
};

bool tree_walk_init(struct tree_walk *walk, struct store *store, struct tree_part part,
                    struct error *err);
// Starts at the top, again if need be.
void tree_walk_start(struct tree_walk *walk, bool takes_logs);
// Puts about `count` further lines in place of those in `lines`. False if there are none.
bool tree_walk_next(struct tree_walk *walk, tree_lines *lines, size_t count);
void tree_walk_deinit(struct tree_walk *walk);
