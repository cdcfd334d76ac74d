// stack_nodes.h: stacks that a file gives as trees of nodes with ids, as V8 and Chrome do.
//
// A node may be linked before it is defined, and its parent may come after it. `tree` keeps the ids
// of several trees apart. A zeroed set is empty.
#pragma once

#include "model/sweep.h"

struct node_id {
    uint64_t tree, id;
};

struct stack_nodes {
    VEC(struct stack_node {
        uint32_t frame, parent; // the second is one more than an index
        uint32_t stack;
        enum { NODE_UNDEFINED, NODE_DEFINED, NODE_ON_PATH, NODE_RESOLVED } state;
    })
    nodes;
    struct map numbers;
    id_list path;
};

// `frame` is 0 for a root that is no function.
void stack_nodes_define(struct stack_nodes *nodes, struct node_id node, uint32_t frame);
void stack_nodes_link(struct stack_nodes *nodes, struct node_id child, uint64_t parent);
// A node that was never defined is a frame with no name, and is counted as lost. So is a loop,
// which is cut.
uint32_t stack_nodes_stack(struct stack_nodes *nodes, struct catalog *catalog, struct node_id id);
void stack_nodes_mark(const struct stack_nodes *nodes, struct marks *marks);
void stack_nodes_deinit(struct stack_nodes *nodes);
