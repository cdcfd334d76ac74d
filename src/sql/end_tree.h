// end_tree.h: finds the rows of a list that end no earlier than some time, without looking at the
// rest. In a list that is in order of time, those that also start before another time are the ones
// that overlap an interval.
//
// Each level has the latest end of each sixteen entries of the level below.
#pragma once

#include "store/index.h"

enum { END_TREE_BITS = 4, END_TREE_LEVELS = 32 / END_TREE_BITS };

// A zeroed one has not been built.
struct end_tree {
    struct row_list rows;
    const struct column *ts, *dur;
    struct scratch memory;
    const int64_t *levels[END_TREE_LEVELS];
};

// The list outlives it.
bool end_tree_build(struct end_tree *tree, struct row_list rows, const struct column *ts,
                    const struct column *dur, struct error *err);
// These take a part of the tree's list, and drop the rows that end too early from one side of it.
void end_tree_trim_front(const struct end_tree *tree, struct row_list *part, int64_t least_end);
void end_tree_trim_back(const struct end_tree *tree, struct row_list *part, int64_t least_end);
void end_tree_deinit(struct end_tree *tree);
