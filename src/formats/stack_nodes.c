#include "formats/stack_nodes.h"

static const struct diagnostic NODES_LACKING = {
    "stack_nodes_lacking", SEVERITY_DATA_LOSS,
    "nodes of stacks that are not defined, or are their own ancestors"};

static uint32_t number_of(struct stack_nodes *n, struct node_id node) {
    uint32_t number = map_get(&n->numbers, node.id, node.tree);
    if (unlikely(!number)) {
        *vec_add(&n->nodes) = (struct stack_node){0};
        map_put(&n->numbers, node.id, node.tree, number = n->nodes.count);
    }
    return number;
}

void stack_nodes_define(struct stack_nodes *n, struct node_id node, uint32_t frame) {
    uint32_t number = number_of(n, node);
    n->nodes.at[number - 1].frame = frame;
    n->nodes.at[number - 1].state = NODE_DEFINED;
}

void stack_nodes_link(struct stack_nodes *n, struct node_id child, uint64_t parent) {
    uint32_t number = number_of(n, child),
             above = number_of(n, (struct node_id){child.tree, parent});
    n->nodes.at[number - 1].parent = above;
}

uint32_t stack_nodes_stack(struct stack_nodes *n, struct catalog *catalog, struct node_id id) {
    uint32_t number = number_of(n, id);
    while (number && n->nodes.at[number - 1].state < NODE_ON_PATH) {
        struct stack_node *node = &n->nodes.at[number - 1];
        if (node->state == NODE_UNDEFINED) {
            diagnostics_count(&catalog->diagnostics, &NODES_LACKING, 1);
            node->frame = catalog_frame(catalog, catalog_unknown_mapping(catalog), 0, 0);
        }
        node->state = NODE_ON_PATH;
        *vec_add(&n->path) = number;
        number = node->parent;
    }
    bool is_loop = number && n->nodes.at[number - 1].state == NODE_ON_PATH;
    if (unlikely(is_loop))
        diagnostics_count(&catalog->diagnostics, &NODES_LACKING, 1);
    uint32_t stack = number && !is_loop ? n->nodes.at[number - 1].stack : 0;
    while (n->path.count) {
        struct stack_node *node = &n->nodes.at[n->path.at[--n->path.count] - 1];
        node->stack = stack = node->frame ? catalog_callsite(catalog, stack, node->frame) : stack;
        node->state = NODE_RESOLVED;
    }
    return stack;
}

void stack_nodes_mark(const struct stack_nodes *n, struct marks *marks) {
    vec_each (node, &n->nodes) {
        mark_frame(marks, node->frame);
        mark_stack(marks, node->stack);
    }
}

void stack_nodes_deinit(struct stack_nodes *n) {
    vec_deinit(&n->nodes);
    map_deinit(&n->numbers);
    vec_deinit(&n->path);
}
