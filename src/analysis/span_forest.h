// span_forest.h: self time for spans that come in any order, in bounded memory.
//
// A complete event is mostly written after those inside it, and a live reader cannot wait for it.
// So the finished spans of a track are kept, and times alone tell what a new one holds and is held
// by. Old ones are joined into summaries, the longer the older they are. A span that starts inside
// a summary takes its share of that.
#pragma once

#include "base/vec.h"

struct forest_span {
    int64_t start, end;
    int64_t covered; // how much of that is in a span
    uint32_t class;
    bool is_complete;
    bool is_summary; // its class and what it holds are no longer known
};

// Zeroed, it is empty.
struct span_forest {
    VEC(struct forest_span) spans; // each after those inside it, and so by their ends
    VEC(struct forest_begin {
        int64_t start;
        bool has_failed, is_complete;
    })
    open;               // the caller's; no summary reaches across the start of one
    size_t least_limit; // private
};

struct forest_place {
    int64_t self;
    bool has_parent; // that was added before, and whose self time is now less by `self`
    uint32_t parent_class;
    bool is_estimate;
};

struct forest_rules {
    int64_t rounding; // by which a complete event may outlast its parent
    size_t limit;     // on the spans that are kept
};

// Of two with the same times the first holds the second if that is complete, as in a file. One that
// overlaps another without nesting holds nothing, and is in nothing.
struct forest_place forest_add(struct span_forest *forest, struct forest_span span,
                               struct forest_rules rules);
void forest_deinit(struct span_forest *forest);
