#include "libweft-heap/unwind.h"

#include <unwind.h>

#include "libweft-heap/frame_rule.h"

// Takes off the pointer authentication code, where there is one.
static uintptr_t strip(uintptr_t return_address) {
#ifdef __aarch64__
    register uintptr_t x30 __asm__("x30") = return_address;
    __asm__("hint 7" : "+r"(x30)); // xpaclri
    return x30;
#else
    return return_address;
#endif
}

static void clear(struct backtrace *trace) {
    trace->depth = 0;
    trace->is_cut = false;
    trace->hash = 0;
}

// False if the stack ends here.
static inline bool add_frame(struct backtrace *trace, uintptr_t address) {
    if (is_profilers_code(address))
        return true;
    if (!address || (trace->is_cut = trace->depth == HEAP_MOST_FRAMES))
        return false;
    trace->frames[trace->depth++] = address;
    uint64_t product = (trace->hash ^ address) * UINT64_C(0xd6e8feb86659fd93);
    trace->hash = product ^ product >> 32;
    return true;
}

static COLD union frame_rule learn_rule(struct unwinder *unwinder, uintptr_t address) {
    union frame_rule rule = frame_rule_at(address);
    HOLD(&unwinder->lock);
    lookup_put(&unwinder->rules, address, rule.word);
    return rule;
}

// Asking for its frame's address gives this function a frame record, with its caller's registers.
static NOINLINE bool unwind_by_rules(struct unwinder *unwinder, struct backtrace *out) {
    const uintptr_t *record = __builtin_frame_address(0);
    uintptr_t fp = record[0], address = strip(record[1]);
    uintptr_t sp = (uintptr_t)__builtin_dwarf_cfa();
    while (add_frame(out, address)) {
        union frame_rule rule = {.word = lookup_get(&unwinder->rules, address)};
        if (!rule.word)
            rule = learn_rule(unwinder, address);
        if (rule.kind >= FRAME_OUTERMOST)
            return rule.kind == FRAME_OUTERMOST;
        uintptr_t cfa = (rule.kind == FRAME_BY_SP ? sp : fp) + rule.cfa_offset;
        if (cfa <= sp) // as where a coroutine has switched stacks
            return false;
        uintptr_t saved_fp = *(const uintptr_t *)(cfa + (rule.fp_offset ?: rule.return_offset));
        fp = rule.fp_offset ? saved_fp : fp;
        address = strip(*(const uintptr_t *)(cfa + rule.return_offset));
        sp = cfa;
    }
    return true;
}

// A frame that a signal interrupted is at its address, and not just before it.
static _Unwind_Reason_Code take_frame(struct _Unwind_Context *context, void *out) {
    int was_interrupted;
    uintptr_t address = _Unwind_GetIPInfo(context, &was_interrupted);
    return add_frame(out, address + was_interrupted) ? _URC_NO_REASON : _URC_END_OF_STACK;
}

void unwind(struct unwinder *unwinder, struct backtrace *out) {
    clear(out);
    if (!unwind_by_rules(unwinder, out)) {
        clear(out);
        _Unwind_Backtrace(take_frame, out);
    }
    out->hash = out->hash ?: 1;
}

static bool is_rule_in(struct address_range range, uint64_t address, uint64_t rule) {
    (void)rule;
    return range_has(range, address);
}

void unwinder_forget(struct unwinder *unwinder, struct address_range unloaded) {
    HOLD(&unwinder->lock);
    lookup_forget(&unwinder->rules, unloaded, is_rule_in);
}
