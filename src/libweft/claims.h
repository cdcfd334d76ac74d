// claims.h: which coroutines a thread is running, for the sake of the functions that they call.
//
// Those have no place in the coroutine's frame. So a coroutine claims the calls below it as it
// begins a scope, and at TRACE_RESUMED. The claim lapses when the function that runs the coroutine
// returns, as it does to suspend. That shows in the depth of later calls, or in the return address.
//
// A loop that goes on to another task leaves the return address as it was. So the coroutine also
// has a canary, high in a frame that is made large for it. That task's calls either stay above it,
// which ends the claim, or have as a rule overwritten it. That leaves the claim in doubt, since the
// compiler may also have reused the room.
#pragma once

#include "libweft/call_stack.h"
#include "libweft/lineage.h"

enum { MOST_CLAIMS = 16 };

struct claim {
    uint64_t token; // of the coroutine's scope
    const void *strand;
    const struct site *site; // whose scope made the claim, or null
    struct lineage lineage;
    uintptr_t depth;
    const uintptr_t *return_slot;
    uintptr_t return_address;
    const uint64_t *canary; // or null
    bool is_in_doubt;
    size_t level;   // of the thread's innermost frame then
    uint32_t muted; // of that frame
};

// Zeroed, there are none. The innermost is last.
struct claims {
    size_t count;
    struct claim at[MOST_CLAIMS];
};

// Drops those that have lapsed, and gives the innermost or null. `strand` is the caller's, if it is
// a coroutine that has one.
const struct claim *weft_claims_review(struct claims *claims, struct caller caller,
                                       bool is_coroutine, const void *strand);

// For a coroutine that has been resumed and has not said so. If a claim of another still looks
// sound, one loop resumes them both, and no claim of that one's site can be trusted.
void weft_claims_contest(struct claims *claims, uintptr_t depth, const void *strand);

// For the innermost claim, if `room` is in its frame.
void weft_claims_lay_canary(struct claims *claims, void *room, size_t size);

// After a review. The caller has filled in all but what comes from `caller`.
void weft_claims_add(struct claims *claims, struct caller caller, struct claim claim);
