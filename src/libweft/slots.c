#include "libweft/slots.h"

// A slot's state has the top of its hash, the number of holders, and whether it is open.
static const uint64_t OPEN = 1, HOLDER = 2, IN_USE = UINT32_MAX;

enum { BUCKET_SLOTS = CACHE_LINE / sizeof(uint64_t), FIRST_TIER_SLOTS = 512, GROWTH_BITS = 2 };

static size_t slot_count(size_t tier) {
    return (size_t)FIRST_TIER_SLOTS << tier * GROWTH_BITS;
}

static size_t tier_size(struct slot_sizes sizes, size_t tier) {
    return slot_count(tier) * (sizeof(uint64_t) + sizes.item + sizes.extra);
}

// The states come first, so that a search reads one line.
static struct slot slot_at(char *memory, struct slot_sizes sizes, size_t tier, size_t index) {
    char *items = memory + slot_count(tier) * sizeof(uint64_t);
    char *extras = items + slot_count(tier) * sizes.item;
    return (struct slot){(_Atomic uint64_t *)memory + index, items + index * sizes.item,
                         extras + index * sizes.extra};
}

static size_t bucket_of(uint64_t hash, size_t tier) {
    return (size_t)hash * BUCKET_SLOTS & (slot_count(tier) - 1);
}

static char *find_tier(struct slots *slots, size_t tier) {
    return tier < SLOT_TIERS ? atomic_load(&slots->tiers[tier]) : NULL;
}

static char *make_tier(struct slots *slots, struct slot_sizes sizes, size_t tier) {
    char *memory = find_tier(slots, tier);
    if (memory || tier == SLOT_TIERS)
        return memory;
    char *fresh = weft_map(tier_size(sizes, tier));
    if (atomic_compare_exchange_strong(&slots->tiers[tier], &memory, fresh))
        return fresh;
    weft_unmap(fresh, tier_size(sizes, tier));
    return memory;
}

bool weft_slots_claim(struct slots *slots, struct slot_sizes sizes, uint64_t hash,
                      struct slot *slot) {
    char *memory;
    for (size_t tier = 0; (memory = make_tier(slots, sizes, tier)); tier++) {
        for (size_t i = 0; i < BUCKET_SLOTS; i++) {
            *slot = slot_at(memory, sizes, tier, bucket_of(hash, tier) + i);
            uint64_t state = atomic_load_explicit(slot->state, memory_order_relaxed);
            if (!(state & IN_USE) &&
                atomic_compare_exchange_strong(slot->state, &state, (hash & ~IN_USE) | HOLDER))
                return true;
        }
    }
    return false;
}

void weft_slot_open(struct slot slot) {
    uint64_t state = atomic_load_explicit(slot.state, memory_order_relaxed);
    atomic_store_explicit(slot.state, state - HOLDER + OPEN, memory_order_release);
}

void weft_slot_release(struct slot slot) {
    atomic_fetch_sub(slot.state, HOLDER);
}

bool weft_slot_hold(struct slot slot) {
    uint64_t state = atomic_load_explicit(slot.state, memory_order_relaxed);
    while (state & OPEN)
        if (atomic_compare_exchange_weak(slot.state, &state, state + HOLDER))
            return true;
    return false;
}

bool weft_slot_close(struct slot slot) {
    return atomic_fetch_and(slot.state, ~OPEN) & OPEN;
}

static bool may_have_hash(struct slot slot, uint64_t hash) {
    return (atomic_load_explicit(slot.state, memory_order_relaxed) ^ hash) <= IN_USE;
}

bool weft_slots_find(struct slots *slots, struct slot_sizes sizes, uint64_t hash,
                     struct slot_position *position, struct slot *slot) {
    for (char *memory; (memory = find_tier(slots, position->tier)); position->tier++) {
        size_t bucket = bucket_of(hash, position->tier);
        while (position->index < BUCKET_SLOTS) {
            *slot = slot_at(memory, sizes, position->tier, bucket + position->index++);
            if (may_have_hash(*slot, hash) && weft_slot_hold(*slot))
                return true;
        }
        position->index = 0;
    }
    return false;
}

bool weft_slots_next(struct slots *slots, struct slot_sizes sizes, struct slot_position *position,
                     struct slot *slot) {
    for (char *memory; (memory = find_tier(slots, position->tier)); position->tier++) {
        while (position->index < slot_count(position->tier)) {
            *slot = slot_at(memory, sizes, position->tier, position->index++);
            if (weft_slot_hold(*slot))
                return true;
        }
        position->index = 0;
    }
    return false;
}

void weft_slots_deinit(struct slots *slots, struct slot_sizes sizes) {
    for (size_t tier = 0; tier < SLOT_TIERS; tier++)
        weft_unmap(find_tier(slots, tier), tier_size(sizes, tier));
}
