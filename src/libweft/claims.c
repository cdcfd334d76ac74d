#include "libweft/claims.h"

#include "libweft/strand.h"

enum { CANARY_WORDS = 32 };

// A lapsed claim's slot may be in any part of a later frame.
__attribute__((no_sanitize("address"))) static bool has_same_return(const struct claim *claim) {
    return *claim->return_slot == claim->return_address;
}

// The scopes of one coroutine may have theirs in the same place.
static uint64_t canary_word(const struct claim *claim) {
    return scatter((uintptr_t)claim->strand);
}

__attribute__((no_sanitize("address"))) static bool has_whole_canary(const struct claim *claim) {
    uint64_t word = canary_word(claim), changes = 0;
    for (size_t i = 0; i < CANARY_WORDS; i++)
        changes |= claim->canary[i] ^ word;
    return changes == 0;
}

static bool holds(const struct claim *claim, struct caller caller, bool is_coroutine,
                  const void *strand) {
    if (caller.depth > claim->depth + DEPTH_SLACK || caller.depth > (uintptr_t)claim->return_slot ||
        !weft_strand_scope_of(claim->token))
        return false;
    if (!caller.place)
        return has_same_return(claim);
    const uintptr_t *own_slot = caller.place->return_slot;
    // A function that is inlined in the coroutine has the same slot.
    bool takes_its_place = own_slot == claim->return_slot ? is_coroutine && strand != claim->strand
                                                          : own_slot > claim->return_slot;
    return !takes_its_place && has_same_return(claim);
}

const struct claim *weft_claims_review(struct claims *claims, struct caller caller,
                                       bool is_coroutine, const void *strand) {
    while (claims->count && !holds(&claims->at[claims->count - 1], caller, is_coroutine, strand))
        claims->count--;
    struct claim *claim = claims->count ? &claims->at[claims->count - 1] : NULL;
    if (claim && claim->canary && !claim->is_in_doubt)
        claim->is_in_doubt = !has_whole_canary(claim);
    return claim;
}

void weft_claims_lay_canary(struct claims *claims, void *room, size_t size) {
    size_t count = claims->count; // which a signal handler may change
    struct claim *claim = count ? &claims->at[count - 1] : NULL;
    if (!claim || (uintptr_t)room < claim->depth || (uintptr_t)room > (uintptr_t)claim->return_slot)
        return;
    uint64_t *canary = (uint64_t *)((char *)room + size) - CANARY_WORDS, word = canary_word(claim);
    for (size_t i = 0; i < CANARY_WORDS; i++)
        canary[i] = word;
    claim->canary = canary;
}

void weft_claims_contest(struct claims *claims, uintptr_t depth, const void *strand) {
    for (const struct claim *claim = claims->at; claim < claims->at + claims->count; claim++)
        if (claim->site && claim->strand != strand && claim->depth == depth &&
            weft_strand_scope_of(claim->token) && has_same_return(claim))
            site_forbid_claims(claim->site);
}

void weft_claims_add(struct claims *claims, struct caller caller, struct claim claim) {
    claim.depth = caller.depth;
    claim.return_slot = caller.place->return_slot;
    claim.return_address = *claim.return_slot;
    bool replaces = claims->count == MOST_CLAIMS ||
                    (claims->count && claims->at[claims->count - 1].token == claim.token);
    claims->count += !replaces;
    claims->at[claims->count - 1] = claim;
}
