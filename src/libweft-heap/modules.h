// modules.h: the program and the libraries that stacks have been seen in.
//
// The loader's own list is behind a lock, which an allocator must not wait for. So a module is
// looked up when a stack first leads to it, and is known to be unloaded when the loader frees its
// link_map. One thread at a time may change the set, and a zeroed one is empty.
#pragma once

#include "libweft-heap/lookup.h"
#include "libweft-heap/part.h"

struct modules {
    struct lookup starts, ends; // by link_map
};

// Describes the module in the part, if there is one at that address and it is new.
void modules_note(struct modules *modules, struct part *part, uintptr_t address);

// Any thread may ask.
static inline bool modules_have(struct modules *modules, uintptr_t link_map) {
    return lookup_get(&modules->starts, link_map);
}

// Gives where it was.
struct address_range modules_remove(struct modules *modules, uintptr_t link_map);
