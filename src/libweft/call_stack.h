// call_stack.h: where a macro was called from: on its thread's own stack, on another one, or in a
// coroutine's frame.
#pragma once

#include <weft/trace.h>

#include "libweft/system.h"

// Where the call stack stood in the program. Use it in the function that the program calls.
#define CALL_DEPTH ((uintptr_t)__builtin_dwarf_cfa())

enum { DEPTH_SLACK = 256 }; // by which that differs between the calls of one function

struct caller {
    uintptr_t depth;
    const struct weft_internal_place *place; // null in a language with no coroutines
};

struct address_range {
    uintptr_t low, size;
};

static inline bool range_has(struct address_range range, uintptr_t address) {
    return address - range.low < range.size;
}

// As much of a thread's stack as is known. Zeroed, that is nothing yet.
struct own_stack {
    struct address_range range;
    bool is_whole;
};

// Whether this is the thread that the process started with.
bool weft_has_first_tid(void);

// Call this as the library is loaded.
void weft_note_main_thread(void);

bool weft_own_stack_explore(struct own_stack *stack, uintptr_t depth);

static inline bool is_own_stack(struct own_stack *stack, uintptr_t depth) {
    return LIKELY(range_has(stack->range, depth)) ||
           (!stack->is_whole && weft_own_stack_explore(stack, depth));
}

bool weft_is_on_signal_stack(void);

// Whether a guard page shows that the stack of `depth` ends soon above it, and below `above`.
bool weft_stack_ends_below(uintptr_t depth, uintptr_t above);

// Of a caller that has a place.
static inline bool is_in_call_frame(struct caller caller, uintptr_t address) {
    return address - caller.depth < (uintptr_t)caller.place->frame_end - caller.depth;
}

// `variable` is the address of one of the caller's.
bool weft_is_coroutine(struct caller caller, uintptr_t variable);
