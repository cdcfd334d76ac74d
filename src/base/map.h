// map.h: a hash map from two words to one. A zeroed map is empty, and the value 0 means "absent".
#pragma once

#include "base/base.h"

struct map_entry {
    uint64_t a, b, value;
};

struct map {
    struct map_entry *entries;
    size_t count, capacity;
};

uint64_t map_get(const struct map *map, uint64_t a, uint64_t b);
// Putting 0 removes the key.
void map_put(struct map *map, uint64_t a, uint64_t b, uint64_t value);
void map_deinit(struct map *map);

// In an order that only the keys decide. The map must not change meanwhile.
#define map_each(entry, map)                                                                       \
    for (const struct map_entry *entry = (map)->entries;                                           \
         (uintptr_t)entry < (uintptr_t)(map)->entries + (map)->capacity * sizeof *entry; entry++)  \
        if (entry->value)

static inline uint64_t pack_pair(uint32_t high, uint32_t low) {
    return (uint64_t)high << 32 | low;
}

// Every bit of the result depends on every bit of `word`, and no two words give the same.
static inline uint64_t hash_word(uint64_t word) {
    word = (word ^ word >> 32) * UINT64_C(0xd6e8feb86659fd93);
    word = (word ^ word >> 32) * UINT64_C(0xd6e8feb86659fd93);
    return word ^ word >> 32;
}

uint64_t hash_text(struct text text);
