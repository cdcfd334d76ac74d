// skipped_calls.h: finds the instrumented calls that a longjmp or an exception has left.
//
// No hook tells of those. But a call keeps its return address in a slot on the stack, and while it
// lasts, later calls have theirs below. That is judged only on a thread's own stack, and only for
// the calls above the innermost scope of a macro, of which nothing shows whether it is still open.
#pragma once

#include "libweft/writer.h"

static inline uintptr_t return_mark_of(const void *return_address) {
    uintptr_t mark = ~(uintptr_t)return_address;
    __asm__("" : "+r"(mark)); // or the compiler may keep the address, and invert it later
    return mark;
}

// Fills in the return slot, if it can be found.
void weft_call_locate(const struct writer *writer, struct call *call);

// Ends the spans of the calls that cannot be around this one.
void weft_end_skipped_calls(const struct stack *stack, const struct call *call);

static inline bool is_located_call(const struct frame *frame) {
    return frame->plain_token && frame->call.token == frame->plain_token;
}

static inline bool may_be_skipped(const struct frame *frame, const struct call *later) {
    return is_located_call(frame) && frame->call.return_slot <= later->return_slot;
}

// The frame of a call that is returning, or null if that is in doubt. Those of a recursion that it
// has skipped have the same site. A function may give up its stack first, and jump to the hook.
static inline const struct frame *frame_of_exit(const struct stack *stack,
                                                const struct call *call) {
    bool has_jumped = call->pc == ~call->return_mark;
    const struct frame *found = NULL;
    for (const struct frame *frame = stack->top; is_located_call(frame); frame--) {
        bool is_same =
            frame->call.function == call->function && frame->call.return_mark == call->return_mark;
        if (frame->call.return_slot >= call->depth)
            return has_jumped ? found : is_same ? frame : NULL;
        found = is_same ? frame : found;
    }
    return has_jumped ? found : NULL;
}
