// descriptors.h: room for the kernel's events, which take a descriptor for each thread and CPU.
#pragma once

#include "base/vec.h"

// Raises the limit as far as is allowed, and gives it.
uint64_t raise_descriptor_limit(void);

// A program that weft starts must get the limit that weft was given, as select(2) depends on it.
// So what is opened between these two calls goes above that limit, and takes none of its room.
struct high_descriptors {
    uint64_t limit;
    VEC(int) placeholders;
};

// Does nothing if `count` more are few for the limit.
void high_descriptors_begin(struct high_descriptors *high, size_t count);
void high_descriptors_end(struct high_descriptors *high);
