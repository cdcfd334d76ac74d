#include "libweft/strand.h"

#include "wire/bits.h"

// A root is listed under the granule that has its address, and a search goes from one to the next.
enum {
    COROUTINE_GRANULE = 256,
    LARGEST_COROUTINE = 1 * MIB,
    FIBRE_GRANULE = 64 * KIB,
    DEEPEST_FIBRE = 1 * MIB,
    // Stacks may lie side by side with nothing between them. A call is taken to be on that of the
    // nearest scope above, if it is nearer than the smallest stack that can take a signal is large.
    FIBRE_REACH = 12 * KIB,
};

static const struct bits TOKEN_ADDRESS = {0, 47}, TOKEN_SERIAL = {48, 62};
static const struct slot_sizes SCOPE_SIZES = {sizeof(struct strand_scope)};
static struct slots all_scopes;
static atomic_bool has_coroutines;

bool weft_has_coroutines(void) {
    return atomic_load_explicit(&has_coroutines, memory_order_relaxed);
}

static uint64_t granule_hash(uintptr_t address, bool is_coroutine) {
    return scatter((uint64_t)address / (is_coroutine ? COROUTINE_GRANULE : FIBRE_GRANULE) * 2 +
                   is_coroutine);
}

struct root_search {
    bool is_coroutine; // whose root is below, while a fibre's is above
    uintptr_t from, distance;
    struct strand_scope *nearest;
    uintptr_t deepest;
};

// Another strand's root may end at any moment, so all that is needed of it is read while it is
// held.
static void search_granule(struct root_search *search, uintptr_t address) {
    struct slot_position position = {0};
    uint64_t hash = granule_hash(address, search->is_coroutine);
    for (struct slot slot; weft_slots_find(&all_scopes, SCOPE_SIZES, hash, &position, &slot);) {
        struct strand_scope *scope = slot.item;
        uintptr_t distance =
            search->is_coroutine ? search->from - scope->address : scope->address - search->from;
        if (scope->root == scope && scope->is_coroutine == search->is_coroutine &&
            distance < search->distance) {
            search->distance = distance;
            search->nearest = scope;
            search->deepest = atomic_load_explicit(&scope->deepest, memory_order_relaxed);
        }
        weft_slot_release(slot);
    }
}

struct strand_scope *weft_coroutine_scope(uintptr_t place) {
    struct root_search search = {true, place, LARGEST_COROUTINE};
    for (size_t back = 0; back < LARGEST_COROUTINE && !search.nearest; back += COROUTINE_GRANULE)
        search_granule(&search, search.from - back);
    return search.nearest ? search.nearest->innermost : NULL;
}

struct strand_scope *weft_fibre_scope(uintptr_t depth, uintptr_t *beyond) {
    struct root_search search = {false, depth - DEPTH_SLACK, DEEPEST_FIBRE};
    for (size_t up = 0; up < DEEPEST_FIBRE && !search.nearest; up += FIBRE_GRANULE)
        search_granule(&search, search.from + up);
    *beyond = search.deepest;
    return search.nearest && search.deepest < depth + FIBRE_REACH ? search.nearest->innermost
                                                                  : NULL;
}

struct strand_scope *weft_strand_prepare(struct strand_scope *outer, uintptr_t address,
                                         bool is_coroutine, uint64_t serial) {
    struct slot slot;
    uint64_t hash = outer ? scatter(serial) : granule_hash(address, is_coroutine);
    if (!weft_slots_claim(&all_scopes, SCOPE_SIZES, hash, &slot))
        return NULL;
    struct strand_scope *scope = slot.item;
    scope->slot = slot;
    scope->outer = outer;
    scope->root = outer ? outer->root : scope;
    scope->address = address;
    scope->is_coroutine = is_coroutine;
    if (is_coroutine && !weft_has_coroutines())
        has_coroutines = true;
    return scope;
}

static void set_innermost(struct strand_scope *scope) {
    atomic_signal_fence(memory_order_release); // a signal handler finds the strand too
    scope->root->innermost = scope;
    atomic_store_explicit(&scope->root->deepest, scope->address, memory_order_relaxed);
}

uint64_t weft_strand_open(struct strand_scope *scope, uint64_t serial) {
    uint64_t token = STRAND_TOKEN | bits_put(TOKEN_SERIAL, serial & bits_max(TOKEN_SERIAL)) |
                     bits_put(TOKEN_ADDRESS, (uintptr_t)scope);
    atomic_store_explicit(&scope->token, token, memory_order_relaxed);
    set_innermost(scope);
    weft_slot_open(scope->slot);
    return token;
}

void weft_strand_close(struct strand_scope *scope) {
    atomic_store_explicit(&scope->token, 0, memory_order_relaxed);
    if (scope->outer)
        set_innermost(scope->outer);
    weft_slot_close(scope->slot);
}

struct strand_scope *weft_strand_scope_of(uint64_t token) {
    struct strand_scope *scope = (struct strand_scope *)(uintptr_t)bits_get(TOKEN_ADDRESS, token);
    return atomic_load_explicit(&scope->token, memory_order_relaxed) == token ? scope : NULL;
}
