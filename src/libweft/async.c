#include "libweft/async.h"

#include "libweft/text.h"

// A slot's state has the top of its id's hash, the number of holders, and whether it is open.
static const uint64_t OPEN = 1, HOLDER = 2, IN_USE = UINT32_MAX;

enum { BUCKET_SLOTS = CACHE_LINE / sizeof(uint64_t), FIRST_TIER_SLOTS = 512, GROWTH_BITS = 2 };

static size_t slot_count(size_t tier) {
    return (size_t)FIRST_TIER_SLOTS << tier * GROWTH_BITS;
}

// States, spans and names lie apart, so that a search reads one line and names cost only if used.
static size_t tier_size(size_t tier) {
    return slot_count(tier) * (sizeof(uint64_t) + sizeof(struct span_start) + NAME_SIZE);
}

static struct async_slot slot_at(char *memory, size_t tier, size_t index) {
    _Atomic uint64_t *states = (_Atomic uint64_t *)memory;
    struct span_start *spans = (struct span_start *)(states + slot_count(tier));
    char *names = (char *)(spans + slot_count(tier));
    return (struct async_slot){&states[index], &spans[index], names + index * NAME_SIZE};
}

static size_t bucket_of(uint64_t hash, size_t tier) {
    return (size_t)hash * BUCKET_SLOTS & (slot_count(tier) - 1);
}

static char *find_tier(struct async_table *table, size_t tier) {
    return tier < ASYNC_TIERS ? atomic_load(&table->tiers[tier]) : NULL;
}

static char *make_tier(struct async_table *table, size_t tier) {
    char *memory = find_tier(table, tier);
    if (memory || tier == ASYNC_TIERS)
        return memory;
    char *fresh = weft_map(tier_size(tier));
    if (atomic_compare_exchange_strong(&table->tiers[tier], &memory, fresh))
        return fresh;
    weft_unmap(fresh, tier_size(tier));
    return memory;
}

bool weft_async_claim(struct async_table *table, uint64_t id, struct async_slot *slot) {
    uint64_t hash = scatter(id);
    char *memory;
    for (size_t tier = 0; (memory = make_tier(table, tier)); tier++) {
        for (size_t i = 0; i < BUCKET_SLOTS; i++) {
            *slot = slot_at(memory, tier, bucket_of(hash, tier) + i);
            uint64_t state = atomic_load_explicit(slot->state, memory_order_relaxed);
            if (!(state & IN_USE) &&
                atomic_compare_exchange_strong(slot->state, &state, (hash & ~IN_USE) | HOLDER))
                return true;
        }
    }
    return false;
}

void weft_async_open(struct async_slot slot) {
    uint64_t state = atomic_load_explicit(slot.state, memory_order_relaxed);
    atomic_store_explicit(slot.state, state - HOLDER + OPEN, memory_order_release);
}

void weft_async_release(struct async_slot slot) {
    atomic_fetch_sub(slot.state, HOLDER);
}

static bool hold_if_open(struct async_slot slot) {
    uint64_t state = atomic_load_explicit(slot.state, memory_order_relaxed);
    while (state & OPEN)
        if (atomic_compare_exchange_weak(slot.state, &state, state + HOLDER))
            return true;
    return false;
}

static bool may_have_hash(struct async_slot slot, uint64_t hash) {
    return (atomic_load_explicit(slot.state, memory_order_relaxed) ^ hash) <= IN_USE;
}

static bool is_better(const struct span_start *a, const struct span_start *b,
                      const char *category) {
    bool a_matches = strcmp(a->site->category, category) == 0;
    bool b_matches = strcmp(b->site->category, category) == 0;
    return a_matches != b_matches ? a_matches : a->began >= b->began;
}

static struct async_slot hold_best(struct async_table *table, uint64_t id, const char *category) {
    struct async_slot best = {0};
    uint64_t hash = scatter(id);
    char *memory;
    for (size_t tier = 0; (memory = find_tier(table, tier)); tier++) {
        for (size_t i = 0; i < BUCKET_SLOTS; i++) {
            struct async_slot slot = slot_at(memory, tier, bucket_of(hash, tier) + i);
            if (!may_have_hash(slot, hash) || !hold_if_open(slot))
                continue;
            struct async_slot loser = slot;
            if (slot.span->ids.current == id &&
                (!best.state || is_better(slot.span, best.span, category))) {
                loser = best;
                best = slot;
            }
            if (loser.state)
                weft_async_release(loser);
        }
    }
    return best;
}

bool weft_async_end(struct async_table *table, uint64_t id, const char *category,
                    struct async_slot *slot) {
    while ((*slot = hold_best(table, id, category)).state) {
        if (atomic_fetch_and(slot->state, ~OPEN) & OPEN)
            return true;
        weft_async_release(*slot); // another thread ended it first
    }
    return false;
}

uint64_t weft_async_began(struct async_table *table, uint64_t id) {
    struct async_slot slot = hold_best(table, id, "");
    if (!slot.state)
        return 0;
    uint64_t began = slot.span->began;
    weft_async_release(slot);
    return began;
}

bool weft_async_next(struct async_table *table, struct async_position *position,
                     struct async_slot *slot) {
    for (char *memory; (memory = find_tier(table, position->tier)); position->tier++) {
        while (position->index < slot_count(position->tier)) {
            *slot = slot_at(memory, position->tier, position->index++);
            if (hold_if_open(*slot))
                return true;
        }
        position->index = 0;
    }
    return false;
}

void weft_async_deinit(struct async_table *table) {
    for (size_t tier = 0; tier < ASYNC_TIERS; tier++)
        weft_unmap(find_tier(table, tier), tier_size(tier));
}
