// flatten.h: arguments as a flat list with keys like `name.member[0]`, for SQL and for formats that
// have no nesting. Of two leaves with one key, the later takes the place of the earlier.
#pragma once

#include "base/buffer.h"
#include "model/catalog.h"
#include "model/event.h"

struct flat_key {
    uint32_t name, flat_name; // strings; the second has no [n] parts
    uint32_t position;        // in `leaves`, if the leaf there has this key
    uint32_t elements;        // of the array with this key, in the set `elements_set`
    uint64_t elements_set;
    uint32_t first_element, next_element; // keys, once they are known
};

// What a field was last time, which it mostly is again.
struct flat_field {
    uint32_t outer, key; // the first is 0 for an outermost argument
    enum value_type type;
};

struct leaf {
    uint32_t key;
    enum value_type type;
    const struct detail *detail;
};

// Zeroed but for its catalog, it is ready.
struct flattener {
    struct catalog *catalog;
    bool uses_prefixes; // see struct field
    uint64_t set;       // counts the starts
    VEC(struct leaf) leaves;
    VEC(struct flat_key) keys; // from 1
    VEC(uint32_t) key_of_name;
    VEC(struct flat_field) fields;
    struct map inner_keys;
    struct buffer scratch;
};

static inline void flattener_start(struct flattener *flattener) {
    flattener->leaves.count = 0;
    flattener->set++;
}

// What an outermost argument with this field is, if that is known and is no tree; or else no key.
static inline struct flat_field flattener_known_leaf(const struct flattener *flattener,
                                                     uint32_t id) {
    struct flat_field field =
        id < flattener->fields.count ? flattener->fields.at[id] : (struct flat_field){0};
    return field.outer || field.type >= TYPE_STRUCT ? (struct flat_field){0} : field;
}

// Adds a leaf with no detail, whose place a later one with its key takes.
void flattener_hold_place(struct flattener *flattener, uint32_t key);
// Adds the arguments among `size` bytes of details.
void flattener_add(struct flattener *flattener, const struct detail *details, size_t size);
void flattener_deinit(struct flattener *flattener);
