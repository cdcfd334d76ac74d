#include "libweft/claims.h"

#include "libweft/strand.h"

// A lapsed claim's slot may be in any part of a later frame.
__attribute__((no_sanitize("address"))) static bool has_same_return(const struct claim *claim) {
    return *claim->return_slot == claim->return_address;
}

static bool holds(const struct claim *claim, struct caller caller, const void *strand) {
    if (caller.depth > claim->depth + DEPTH_SLACK || caller.depth > (uintptr_t)claim->return_slot ||
        !weft_strand_scope_of(claim->token))
        return false;
    if (!caller.place)
        return has_same_return(claim);
    const uintptr_t *own_slot = caller.place->return_slot;
    // A function that is inlined in the coroutine has the same slot.
    bool takes_its_place = own_slot == claim->return_slot
                               ? weft_is_coroutine(caller) && strand != claim->strand
                               : own_slot > claim->return_slot;
    return !takes_its_place && has_same_return(claim);
}

const struct claim *weft_claims_review(struct claims *claims, struct caller caller,
                                       const void *strand) {
    while (claims->count && !holds(&claims->at[claims->count - 1], caller, strand))
        claims->count--;
    return claims->count ? &claims->at[claims->count - 1] : NULL;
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
