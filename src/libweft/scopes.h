// scopes.h: opens and closes the scopes of macros, and says which one a macro is in.
//
// A scope is on its writer's stack (span.h) if it is on the thread's own call stack, and otherwise
// in a strand (strand.h). The writer is busy in all of these, and has a session unless stated.
#pragma once

#include "libweft/session.h"
#include "libweft/strand.h"

// Where a macro runs.
struct macro {
    struct caller caller;
    uintptr_t place;         // its address, since the caller may have only a copy
    const struct site *site; // if it records an event
};

static inline struct macro macro_of(struct caller caller, const struct site *site) {
    return (struct macro){caller, (uintptr_t)caller.place, site};
}

// What surrounds a macro.
struct context {
    struct caller caller;
    enum { ON_THREAD, IN_FIBRE, IN_COROUTINE } kind;
    struct strand_scope *scope; // the innermost of the caller's strand, or null
    const struct claim *claim;  // of a coroutine that has called it, or null
    struct lineage lineage;     // that is in force
    bool is_in_doubt;           // it may be in a strand's scope, and so is taken to be in none
};

// These need no session.
void weft_context_find(struct writer *writer, struct macro macro, struct context *context);
struct lineage weft_context_adopted(const struct writer *writer, const struct context *context);
void weft_context_claim(struct writer *writer, struct caller caller);

// Whether the innermost scope is of a strand, and so not of the thread.
bool weft_context_is_detached(const struct writer *writer, const struct context *context);

// The frame that takes a result, or null. If that is in doubt, the result counts as unplaced.
struct frame *weft_context_result_frame(struct writer *writer, const struct context *context);

// Each gives a token, or 0. The first records the begin. The others need no session.
uint64_t weft_scope_begin(struct writer *writer, struct context *context, struct event *event);
uint64_t weft_scope_mute(struct writer *writer, const struct context *context);
uint64_t weft_scope_adopt(struct writer *writer, const struct context *context,
                          struct weft_hierarchy ids);

// These need no session either. They also end the scopes inside, which a longjmp has skipped.
void weft_scope_end(struct writer *writer, uint64_t token, uintptr_t depth);
void weft_scope_end_site(struct writer *writer, const struct context *context,
                         const struct site *site);
