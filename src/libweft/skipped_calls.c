#include "libweft/skipped_calls.h"

// ---- Return slots ----

#if defined __x86_64__ || defined __aarch64__
enum { HAS_RETURN_SLOTS = true };
#else
enum { HAS_RETURN_SLOTS = false }; // a hook's own arguments may be on the stack, or the slot above
#endif

// For each place that calls the hook, how many words up the slot was the last time.
enum { SLOT_HINTS = 1 << 13, HINT_WORDS_BITS = 20 };
static _Atomic uint64_t slot_hints[SLOT_HINTS];

__attribute__((no_sanitize("address", "thread"))) static bool
has_return_address(const struct call *call, size_t words) {
    enum { SIGNATURE_BITS = 25 }; // that pointer authentication may put on top
    uint64_t word = ((const uintptr_t *)call->depth)[words];
    return (~word ^ call->return_mark) << SIGNATURE_BITS == 0;
}

// Gives `end` if it is not there.
static uint64_t search(const struct call *call, uint64_t words, uint64_t end) {
    while (words < end && !has_return_address(call, words))
        words++;
    return MIN(words, end);
}

// In a frame that is aligned for vectors, the slot moves a little from call to call.
static NOINLINE uint64_t search_from_hint(const struct call *call, uint64_t hint, uint64_t room) {
    enum { ALIGNMENT_WORDS = 64 / sizeof(uintptr_t) };
    if (hint < room) {
        uint64_t end = MIN(hint + ALIGNMENT_WORDS, room);
        uint64_t words = search(call, hint - MIN(hint, ALIGNMENT_WORDS), end);
        if (words < end)
            return words;
    }
    return search(call, 0, room);
}

// A stale copy among the function's variables may be found first. The call then seems deeper than
// it is, which ends nothing early.
void weft_call_locate(const struct writer *writer, struct call *call) {
    struct address_range stack = writer->plain_depths;
    if (!HAS_RETURN_SLOTS || !range_has(stack, call->depth))
        return;
    size_t room = MIN((stack.low + stack.size - call->depth) / sizeof(uintptr_t),
                      (size_t)1 << HINT_WORDS_BITS);
    _Atomic uint64_t *hint = &slot_hints[call->pc / sizeof(uint32_t) % SLOT_HINTS];
    uint64_t key = (uint64_t)call->pc << HINT_WORDS_BITS;
    uint64_t words = atomic_load_explicit(hint, memory_order_relaxed) ^ key;
    if (!LIKELY(words < room && has_return_address(call, words))) {
        words = search_from_hint(call, words, room);
        if (words == room)
            return;
        atomic_store_explicit(hint, key | words, memory_order_relaxed);
    }
    call->return_slot = call->depth + words * sizeof(uintptr_t);
}

// ---- Which calls are over ----

static bool is_between(uintptr_t address, uintptr_t a, uintptr_t b) {
    return MIN(a, b) < address && address < MAX(a, b);
}

// Of two calls with one return address, the later is either inlined in the function of the earlier,
// or made from the same place again: of the same function, or through a pointer of another.
static bool is_called_anew(const struct call *earlier, const struct call *later) {
    enum { LONGEST_PROLOGUE = 512 };
    return later->pc == earlier->pc || (later->pc - later->function < LONGEST_PROLOGUE &&
                                        (is_between(later->function, earlier->pc, later->pc) ||
                                         is_between(earlier->function, earlier->pc, later->pc)));
}

// Then it runs on a fibre's stack, which is a local array.
static bool is_among_variables(const struct frame *frame, const struct call *later) {
    return is_located_call(frame) && frame->call.return_mark != later->return_mark &&
           later->return_slot > frame->call.depth + DEPTH_SLACK;
}

// A call that is inlined after an alloca has no fixed distance to its slot, so its hint may lead
// past its own function's slot to that of a recursion further out.
static bool hosts_after_alloca(const struct frame *frame, const struct call *later) {
    uintptr_t slot = frame->call.return_slot;
    bool is_inlined = is_located_call(frame - 1) && frame[-1].call.return_slot == slot;
    return !is_inlined && later->depth <= slot && slot < later->return_slot;
}

static const struct frame *outermost_skipped(const struct stack *stack, const struct call *later) {
    const struct frame *frame = stack->top, *skipped = NULL;
    for (; may_be_skipped(frame, later) && !frame->muted; frame--) {
        const struct call *call = &frame->call;
        if (call->return_mark != later->return_mark || is_called_anew(call, later))
            skipped = frame;
        else if (hosts_after_alloca(frame, later))
            return skipped;
    }
    return is_among_variables(frame, later) ? NULL : skipped;
}

void weft_end_skipped_calls(const struct stack *stack, const struct call *call) {
    if (!outermost_skipped(stack, call) || weft_is_on_signal_stack())
        return;
    ENTER_WRITER(writer, call->depth);
    // A signal handler may have ended some meanwhile.
    const struct frame *skipped = writer ? outermost_skipped(&writer->stack, call) : NULL;
    if (skipped)
        weft_stack_unwind(writer, skipped);
}
