// address_space.h: which of the catalog's mappings is at each address of a process, at one time.
// A zeroed space is empty.
#pragma once

#include "model/catalog.h"

// The names of mappings that are not files of code. The second takes a pid.
#define KERNEL_MAPPING "[kernel.kallsyms]"
#define JIT_MAPPING "/tmp/perf-%d.map"

struct region {
    uint64_t start, end;
    uint64_t bias; // an address less this is a frame's `rel_pc`
    uint32_t mapping;
};

struct address_space {
    VEC(struct region) regions; // in order, and apart
};

// The mapping replaces whatever it overlaps.
void address_space_map(struct address_space *space, const struct mapping *mapping, uint32_t id);
// NULL if nothing is mapped there.
const struct region *address_space_find(const struct address_space *space, uint64_t address);
// The catalog's frame for an address of the process.
uint32_t address_space_frame(const struct address_space *space, struct catalog *catalog,
                             uint64_t address, bool is_return_address);
void address_space_copy(struct address_space *to, const struct address_space *from);

static inline void address_space_deinit(struct address_space *space) {
    vec_deinit(&space->regions);
}
