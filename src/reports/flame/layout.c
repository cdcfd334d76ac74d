#include "reports/flame/layout.h"

struct tree_bounds flame_bounds(const struct call_tree *tree) {
    return (struct tree_bounds){FLAME_MAX_DEPTH + 1,
                                (tree->nodes.at->total - 1) / FLAME_MAX_NODES + 1};
}

static void add_children(const struct call_tree *tree, struct flame_box parent, int64_t least,
                         flame_boxes *boxes) {
    const struct call_node *nodes = tree->nodes.at;
    struct flame_box rest = {parent.node, parent.depth + 1, .start = parent.start};
    for (uint32_t id = nodes[parent.node].first_child; id; id = nodes[id].next_sibling) {
        if (nodes[id].total >= least && rest.depth <= FLAME_MAX_DEPTH) {
            *vec_add(boxes) = (struct flame_box){id, rest.depth, 0, rest.start, nodes[id].total};
            rest.start = add_clamped(rest.start, nodes[id].total);
        } else {
            rest.merged++;
            rest.weight = add_clamped(rest.weight, nodes[id].total);
        }
    }
    if (rest.merged)
        *vec_add(boxes) = rest;
}

// Shows the nodes with at least that weight; false as soon as those are too many.
static bool fits(const struct call_tree *tree, int64_t least, flame_boxes *boxes) {
    boxes->count = 0;
    *vec_add(boxes) = (struct flame_box){.weight = tree->nodes.at->total};
    for (size_t i = 0, shown = 0; i < boxes->count; i++) {
        if (boxes->at[i].merged)
            continue;
        if (shown++ > FLAME_MAX_NODES)
            return false;
        add_children(tree, boxes->at[i], least, boxes);
    }
    return true;
}

void flame_lay_out(const struct call_tree *tree, flame_boxes *boxes) {
    for (int64_t least = flame_bounds(tree).weight; !fits(tree, least, boxes);)
        least = add_clamped(least, least / 4 + 1);
}
