// yaml_tree.h: YAML 1.1 as a tree whose nodes know where they were written.
//
// Nodes are shared, by anchors and by copies, so change only one that you have just made. A few
// lines can stand for a huge or a deep tree: whoever builds or walks one calls yaml_spend.
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/located.h"

enum { YAML_MAX_DEPTH = 200, YAML_MAX_VALUES = 4000000 };

enum yaml_kind {
    YAML_NULL,
    YAML_BOOLEAN,
    YAML_INTEGER,
    YAML_REAL_OR_DATE,
    YAML_TEXT,
    YAML_LIST,
    YAML_MAPPING,
};

struct yaml_file {
    struct named_text source;
    const struct yaml_node *included_by; // may be NULL
};

struct yaml_place {
    const struct yaml_file *file;
    uint32_t character, line; // from 0
};

struct yaml_entry {
    const struct yaml_node *key, *value; // a list has no keys
};

struct yaml_node {
    enum yaml_kind kind;
    uint32_t height;
    struct yaml_place place;
    const char *text;          // a scalar as it was written, with no NUL; else empty
    uint64_t number;           // of a boolean, or of an integer in two's complement
    bool is_negative, is_huge; // a huge integer does not fit 64 bits, and has no `number`
    struct yaml_entry *entries;
    uint32_t count, capacity;
    uint32_t *slots;                      // a hash table of entries, in a large mapping
    const struct yaml_node *repeated_key; // one that was given twice; the last value holds
    const struct yaml_node *original;     // what this is a copy of, if it is one
    const char *tag;                      // only a root may have one that is not YAML's own
};

// Makes nodes, which live as long as the arena, and counts them.
struct yaml_pool {
    struct arena *arena;
    struct error *err;
    size_t values;
    const struct yaml_node *repeated_key; // the first, in any mapping that was read
};

// The node may be NULL.
#define yaml_each(entry, node)                                                                     \
    for (const struct yaml_entry *entry = (node) ? (node)->entries : NULL;                         \
         entry && entry < (node)->entries + (node)->count; entry++)

// Gives the list of the file's documents, or NULL. The file must outlive them.
const struct yaml_node *yaml_read(struct yaml_pool *pool, const struct yaml_file *file);

struct yaml_node *yaml_new(struct yaml_pool *pool, enum yaml_kind kind, struct yaml_place place);
// The copy has entries of its own, whose keys and values are shared.
struct yaml_node *yaml_copy(struct yaml_pool *pool, const struct yaml_node *node);
void yaml_append(struct yaml_pool *pool, struct yaml_node *list, const struct yaml_node *value);
// A key that is there already keeps its position, and the result is false.
bool yaml_put(struct yaml_pool *pool, struct yaml_node *mapping, const struct yaml_node *key,
              const struct yaml_node *value);
// NULL if the node is NULL, is no mapping or lacks the key.
const struct yaml_node *yaml_get(const struct yaml_node *mapping, const char *key);

// Counts a use of the node. False if there has been any failure, or a limit is now passed.
bool yaml_spend(struct yaml_pool *pool, const struct yaml_node *node);

// The offset in its file's text.
size_t yaml_offset(struct yaml_place place);
#define yaml_fail(err, place, ...)                                                                 \
    fail_at(err, &(place).file->source, (err)->failed ? 0 : yaml_offset(place), __VA_ARGS__)
