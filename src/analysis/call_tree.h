// call_tree.h: one measure of a profile as a tree of names: threads, and under them functions.
//
// Node 0 is the root, and a node comes after its parent, so no walk needs recursion. A tree has its
// own copy of the names: it outlives the catalog, and can take the profiles of several.
#pragma once

#include "analysis/profile.h"

struct call_node {
    uint32_t parent, name;
    uint32_t first_child, next_sibling; // in order of name
    int64_t self, total;
    int64_t base_self, base_total; // the parts of those that came before call_tree_end_base
    bool is_owner;                 // a thread or a process, and not a function
};

// Samples weigh their periods. While those are all equal, it is the samples that are counted,
// unless their event states its unit.
enum weight_unit { UNIT_SAMPLES, UNIT_EVENTS, UNIT_NANOSECONDS, UNIT_BYTES, UNIT_ALLOCATIONS };

// A zeroed one is empty.
struct call_tree {
    // If set, it writes each name as the tree is to have it. Names that then are equal are merged.
    void (*escape)(struct buffer *out, struct text name);
    bool merges_unnamed; // threads and processes, whose numbers mean nothing in another run
    VEC(struct call_node) nodes;
    struct string_pool names;
    uint32_t event; // among the names: what the samples are of, if that is known
    enum weight_unit unit;
    struct sampled_event sampled; // of the first profile that was added
    struct map children;
};

// Of several kinds of sampled event it takes the one that profile_choose_event gives.
void call_tree_add(struct call_tree *tree, const struct profile *profile, enum measure measure);
// Takes all that was added so far for the base, which what follows is compared with.
void call_tree_end_base(struct call_tree *tree);
// For those who build a tree by hand, once it has its root. It adds the child if need be.
uint32_t call_tree_child(struct call_tree *tree, uint32_t parent, uint32_t name, bool is_owner);
// Works out the totals, and links the children. Comes after all has been added.
void call_tree_finish(struct call_tree *tree);

struct tree_bounds {
    uint32_t depth;
    int64_t weight;
};

// Makes the children of the root the functions with weight of their own, and theirs their callers.
// Such a tree can be quadratic in size, so it stops at that depth, and at nodes below that weight.
void call_tree_invert(struct call_tree *tree, struct tree_bounds bounds);
void call_tree_deinit(struct call_tree *tree);

// Folded stacks do not say what their numbers are.
static inline bool call_tree_lacks_unit(const struct call_tree *tree) {
    return tree->unit == UNIT_SAMPLES && tree->sampled.is_summed && !tree->event;
}

static inline struct text call_node_name(const struct call_tree *tree, uint32_t node) {
    return string_pool_get(&tree->names, tree->nodes.at[node].name);
}
