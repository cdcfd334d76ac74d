// lookup.h: a hash map from word to word, which any thread may read while one changes it.
//
// A zeroed one is empty. No key is 0, and the value 0 means "absent". Its memory is never freed,
// since a reader may still be in a table that has been outgrown.
#pragma once

#include <stdatomic.h>

#include "libweft/system.h"

struct lookup_slot {
    _Atomic uint64_t key, value;
};

struct lookup_table {
    size_t mask, count;
    struct lookup_slot slots[];
};

struct lookup {
    struct lookup_table *_Atomic table;
};

// Only the top of the product spreads neighbours well, and tables take a hash's lowest bits.
static inline size_t hash_address(uint64_t address) {
    return __builtin_bswap64(address * UINT64_C(0x9e3779b97f4a7c15));
}

static inline uint64_t lookup_get(struct lookup *lookup, uint64_t key) {
    struct lookup_table *table = atomic_load_explicit(&lookup->table, memory_order_acquire);
    for (size_t i = hash_address(key); table; i++) {
        struct lookup_slot *slot = &table->slots[i & table->mask];
        uint64_t found = atomic_load_explicit(&slot->key, memory_order_acquire);
        if (LIKELY(found == key))
            return atomic_load_explicit(&slot->value, memory_order_acquire);
        if (!found)
            break;
    }
    return 0;
}

// Fails if there is no memory.
bool lookup_put(struct lookup *lookup, uint64_t key, uint64_t value);

struct address_range {
    uintptr_t start, end;
};

static inline bool range_has(struct address_range range, uintptr_t address) {
    return address - range.start < range.end - range.start;
}

// Removes the entries that `is_about` a range of addresses.
void lookup_forget(struct lookup *lookup, struct address_range range,
                   bool (*is_about)(struct address_range range, uint64_t key, uint64_t value));
