// svg.h: draws a call tree as one SVG file, which shows without its script and zooms with it.
#pragma once

#include "analysis/call_tree.h"
#include "base/output.h"

struct flame_graph {
    const struct call_tree *tree;
    enum measure measure;
    bool is_inverted;
    bool is_difference; // from the tree's base
    struct text subtitle;
};

void flame_draw(const struct flame_graph *graph, struct output *out);
