// layout.h: where the boxes of a flame graph go. Their number has a bound, whatever the tree.
#pragma once

#include "analysis/call_tree.h"

enum {
    FLAME_MAX_NODES = 10000, // and none has less than this part of the whole
    FLAME_MAX_DEPTH = 500,
};

// A node, or all those children of one that are too narrow or too deep to show.
struct flame_box {
    uint32_t node, depth;
    uint32_t merged;       // how many children of `node` it stands for; 0 if it is `node` itself
    int64_t start, weight; // across the graph, in the tree's unit
};

typedef VEC(struct flame_box) flame_boxes;

// What lies beyond these is never shown.
struct tree_bounds flame_bounds(const struct call_tree *tree);
// The boxes come row by row, from left to right, and the first is the root.
void flame_lay_out(const struct call_tree *tree, flame_boxes *boxes);
