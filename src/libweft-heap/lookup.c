#include "libweft-heap/lookup.h"

// Tables are sparse, as a second probe is a branch that the processor cannot predict.
enum { FIRST_SLOTS = 1024, SLOTS_FOR_A_KEY = 4 };

static void place(struct lookup_table *table, uint64_t key, uint64_t value) {
    size_t i = hash_address(key) & table->mask;
    while (table->slots[i].key && table->slots[i].key != key)
        i = (i + 1) & table->mask;
    table->count += !table->slots[i].key;
    atomic_store_explicit(&table->slots[i].value, value, memory_order_release);
    atomic_store_explicit(&table->slots[i].key, key, memory_order_release);
}

static bool grow(struct lookup *lookup) {
    const struct lookup_table *old = lookup->table;
    size_t slots = old ? 2 * (old->mask + 1) : FIRST_SLOTS;
    struct lookup_table *table = weft_map(sizeof *table + slots * sizeof *table->slots);
    if (!table)
        return false;
    table->mask = slots - 1;
    for (size_t i = 0; old && i <= old->mask; i++)
        if (old->slots[i].value)
            place(table, old->slots[i].key, old->slots[i].value);
    lookup->table = table;
    return true;
}

bool lookup_put(struct lookup *lookup, uint64_t key, uint64_t value) {
    const struct lookup_table *table = lookup->table;
    bool has_room = table && table->count * SLOTS_FOR_A_KEY <= table->mask;
    if (!has_room && !lookup_get(lookup, key) && !grow(lookup))
        return false;
    place(lookup->table, key, value);
    return true;
}

void lookup_forget(struct lookup *lookup, struct address_range range,
                   bool (*is_about)(struct address_range range, uint64_t key, uint64_t value)) {
    struct lookup_table *table = lookup->table;
    for (size_t i = 0; table && i <= table->mask; i++) {
        struct lookup_slot *slot = &table->slots[i];
        if (slot->value && is_about(range, slot->key, slot->value))
            slot->value = 0;
    }
}
