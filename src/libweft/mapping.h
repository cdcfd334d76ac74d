// mapping.h: the mapped parts of a recording, listed so that a signal handler can find them.
//
// Where the file can no longer be written, private memory takes the place of a mapping, and a flag
// tells its owner. That flag also names the owner. Nothing here takes a lock, so an owner must not
// close a mapping while another thread closes or detaches all.
#pragma once

#include <stdatomic.h>

#include "libweft/system.h"

struct mapping {
    _Atomic(atomic_bool *) is_lost; // null if this entry of the list is free
    _Atomic(uint64_t *) start;
    atomic_size_t size;
};

// Null on failure, with errno set.
struct mapping *weft_mapping_open(atomic_bool *is_lost, int fd, uint64_t offset, size_t size);

// Accepts null. What is `in_use` stays valid as memory for good.
void weft_mapping_close(struct mapping *mapping, bool in_use);
void weft_mappings_close(const atomic_bool *is_lost, bool in_use);

// Puts private memory in the place of each of an owner's mappings.
void weft_mappings_detach(const atomic_bool *is_lost);

// For the handler of a fault. Returns whether the address is in a mapping, and is writable now.
bool weft_mapping_mend(const void *address);
