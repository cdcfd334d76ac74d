// strand.h: the open scopes of coroutines and fibres.
//
// A strand is one coroutine, or one stack that is not a thread's own. Its scopes nest, but it may
// be suspended between them and go on in any thread. Nothing tells the library of that, so a strand
// is found by address: a coroutine by its places (trace_coroutines.h), and a fibre by the depth of
// the call. Strands outlast sessions. Only the thread that runs one changes it.
#pragma once

#include "libweft/call_stack.h"
#include "libweft/span.h"

struct strand_scope {
    _Atomic uint64_t token; // 0 once it has ended
    struct strand_scope *outer, *root;
    uintptr_t address;
    struct slot slot;
    // In the root only.
    bool is_coroutine;
    struct strand_scope *innermost;
    _Atomic uintptr_t deepest; // the address of that

    struct frame frame;
};

// The innermost open scope of the caller's strand, or null. A coroutine must be in one. If a
// fibre's is null, `beyond` is the address of one that is too far above to be sure of, or else 0.
struct strand_scope *weft_coroutine_scope(uintptr_t place);
struct strand_scope *weft_fibre_scope(uintptr_t depth, uintptr_t *beyond);

// A scope inside `outer`, or else the first of a strand. Fill in its frame, and then open it.
// Null if there is no memory.
struct strand_scope *weft_strand_prepare(struct strand_scope *outer, uintptr_t address,
                                         bool is_coroutine, uint64_t serial);
uint64_t weft_strand_open(struct strand_scope *scope, uint64_t serial);
void weft_strand_close(struct strand_scope *scope);

// Whether any coroutine of this process has had a scope.
bool weft_has_coroutines(void);

// Null if that scope has ended.
struct strand_scope *weft_strand_scope_of(uint64_t token);
