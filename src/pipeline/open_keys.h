// open_keys.h: the async begins that are open, and which of them an end closes.
//
// Those of one key are a stack, from which an end by name can take any. Each step takes constant
// time. The functions take events with EVENT_KEYED, and their results last until the next change.
#pragma once

#include "model/catalog.h"
#include "model/event.h"

struct open_begin {
    // For the caller, and zeroed at first.
    uint32_t async_track, depth; // where it was put
    uint64_t ordinal;
    bool is_orphan; // the begin around it has been closed
    int64_t orphan_since;

    // The rest is private.
    uint32_t name, outer, inner, outer_of_name;
};

// Zeroed but for its catalog, it is ready.
struct open_keys {
    const struct catalog *catalog;
    VEC(struct open_begin) begins; // the free ones are zeroed but for `outer`
    uint32_t first_free;
    struct map innermost; // by scope and key, and by those and name
};

// NULL if the key has none.
struct open_begin *open_keys_innermost(const struct open_keys *keys, const struct event *event);
struct open_begin *open_keys_push(struct open_keys *keys, const struct event *begin);
// Takes out the begin that the end closes; false if there is none. If that was not the innermost,
// the one just inside it is now an orphan.
bool open_keys_close(struct open_keys *keys, const struct event *end, struct open_begin *closed);

typedef VEC(struct open_key {
    uint32_t scope, async_track; // the second is that of its innermost begin
    uint64_t key;
}) open_key_list;

// The caller frees the list.
open_key_list open_keys_list(const struct open_keys *keys);
void open_keys_deinit(struct open_keys *keys);
