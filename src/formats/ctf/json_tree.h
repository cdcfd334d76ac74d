// json_tree.h: a small JSON text as one flat array of nodes in preorder, each of which knows where
// it was written. Integers keep all 64 bits, signed or not.
#pragma once

#include "base/located.h"
#include "model/catalog.h"

enum node_kind {
    NODE_NULL,
    NODE_BOOLEAN,
    NODE_INTEGER,
    NODE_REAL,
    NODE_STRING,
    NODE_ARRAY,
    NODE_OBJECT
};

struct node {
    enum node_kind kind;
    bool is_negative;
    uint32_t key, string; // of the catalog; the first if it is in an object
    uint32_t size;        // in nodes, itself included
    size_t place;
    uint64_t number; // in two's complement
};

typedef VEC(struct node) node_list;

// Replaces `nodes` with the value at `*offset`, and moves that past it. The text has a terminator.
bool parse_json_tree(const struct named_text *source, size_t *offset, struct catalog *catalog,
                     node_list *nodes, struct error *err);

// `parent` may be NULL.
#define node_each(child, parent)                                                                   \
    for (const struct node *parent_##child = (parent),                                             \
                           *child = parent_##child ? parent_##child + 1 : NULL;                    \
         child && child < parent_##child + parent_##child->size; child += child->size)
