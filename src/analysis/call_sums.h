// call_sums.h: the weights of a call tree by function, or by function and direct caller.
//
// What is in a stack several times counts once in its total. A function that calls itself is one
// call, from whatever called it first.
#pragma once

#include "analysis/call_tree.h"

struct call_sum {
    // Among the tree's names. `owner` and `caller` are 0 if there is none, or none is asked for.
    uint32_t owner, name, caller;
    bool has_no_stack; // so it has no name
    int64_t self, total;
    uint32_t open; // private: how often it is on the path to the node in hand
};

// Zeroed but for its first two members, it is empty.
struct call_sums {
    bool by_owner, by_caller;
    VEC(struct call_sum) rows;
    struct map numbers; // one more than the index
};

void call_sums_take(struct call_sums *sums, const struct call_tree *tree);
// Of sums that are not by caller, for a function that they have.
int64_t call_sums_total(const struct call_sums *sums, uint32_t owner, uint32_t name);
void call_sums_deinit(struct call_sums *sums);
