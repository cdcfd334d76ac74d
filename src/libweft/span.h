// span.h: a writer's stack of open scopes, and the rules that give spans their ids.
//
// The stack is the library's memory, and a scope's variable has only its frame's token. So a
// longjmp past a scope leaves nothing dangling, and a token that is no longer on the stack is
// ignored. The frame at the base is never popped; its ids are those in force outside any scope.
#pragma once

#include <stdatomic.h>

#include "libweft/async.h"
#include "libweft/lineage.h"
#include "libweft/text.h"
#include "wire/bits.h"

struct writer;

enum { IDS_IN_HAND = 4096 }; // a block with fewer left is replaced

// A token is an id, unless it has this bit (strand.h) or is below the lowest id (a muted scope).
#define STRAND_TOKEN (UINT64_C(1) << 63)
#define LOWEST_ID (UINT64_C(1) << 62)

// The call of an instrumented function (skipped_calls.h). One that is inlined has the return
// address and the slot of the function that it is in.
struct call {
    uint64_t token;        // its frame's; with any other, the rest is stale
    uintptr_t return_slot; // where the stack has the return address, or 0 if that is not known
    uintptr_t return_mark; // that address inverted, so that no copy on the stack passes for it
    uintptr_t depth;
    uintptr_t function, pc; // the second is where it has called the hook
};

// The hot path fills in only the first four members, and weft_stack_settle works out the others
// if they are ever needed. Until then they are stale, which for `implied` can only cost time.
struct frame {
    uint64_t plain_token; // the token if the end is a plain record, or else 0
    const struct site *site;
    uint64_t began;
    uint32_t muted; // how many muted scopes are open directly inside it
    bool implied;   // a reader takes these ids as the next span's parent without being told
    bool is_span;   // a scoped span of the present session that nests on its thread
    bool is_adopted;
    uint8_t flags; // as in struct lineage
    uint64_t token;
    struct weft_hierarchy ids;
    int64_t result;
    // Of a scoped span that does not nest on its thread: its slot, and the epoch of that session.
    struct async_slot detached;
    uint64_t epoch;
    union {
        char name[NAME_SIZE]; // if the site has none
        struct call call;
    };
};

// Ids from `next` up to `end` are one writer's to give out.
struct id_block {
    uint64_t next, end;
};

struct stack {
    struct frame *top, *last; // `last` is the highest that there is room for
    struct id_block span_ids; // for scoped spans only, so that a reader can count them off
    struct id_block spare_ids;
    struct frame *base;
    size_t non_spans; // frames above the base that are not spans
};

// A place to count up from.
uint64_t weft_random_id(void);

// Gives this process new ids. No other thread may be tracing.
void weft_ids_reseed(void);

bool weft_stack_init(struct stack *stack);
void weft_stack_deinit(struct stack *stack);

// Completes the frames that the hot path has pushed. The functions below need that done. It may
// interrupt any other use of the stack, itself included.
void weft_stack_settle(struct stack *stack);

// For a new session, in which the scopes that are open pass on their ids but have no end.
void weft_stack_carry_over(struct stack *stack);

uint64_t weft_stack_spare_id(struct stack *stack);

// Gives a span the ids that the caller left unset, and returns its token. Only a span that `nests`
// on its thread has an id that a reader counts off.
uint64_t weft_stack_resolve(struct stack *stack, struct weft_hierarchy *ids,
                            struct weft_hierarchy around, enum weft_trace_kind kind, bool nests);

// The same for ids that are adopted.
void weft_resolve_adopted(struct weft_hierarchy *ids, struct weft_hierarchy around);

// The frame above the top, to be filled in and then pushed. Null if there is no memory.
struct frame *weft_stack_prepare(struct stack *stack);

// Pops the frames from the top down to `lowest`, and records the end of those that are spans.
void weft_stack_unwind(struct writer *writer, const struct frame *lowest);

// Records the end of a frame's span, if it has one.
void weft_frame_end(struct writer *writer, const struct frame *frame);

static inline void stack_push(struct stack *stack, struct frame *frame) {
    atomic_signal_fence(memory_order_release); // a signal handler reads the top frame
    stack->top = frame;
}

static inline struct lineage frame_lineage(const struct frame *frame) {
    return (struct lineage){frame->ids, frame->flags};
}

static inline void frame_set_lineage(struct frame *frame, struct lineage lineage) {
    frame->ids = lineage.ids;
    frame->flags = lineage.flags;
}

static inline bool has_ids_in_hand(const struct id_block *block) {
    return block->end - block->next >= IDS_IN_HAND;
}

static inline size_t stack_span_count(const struct stack *stack) {
    return (size_t)(stack->top - stack->base) - stack->non_spans;
}

static inline bool has_root(struct weft_hierarchy ids) {
    return (ids.root | ids.root_high) != 0;
}

// The ids of a span for which the caller chose none.
static inline struct weft_hierarchy child_of(struct weft_hierarchy parent, uint64_t id) {
    return (struct weft_hierarchy){id, parent.current, parent.current ? parent.root : id,
                                   parent.root_high};
}

// A muted scope has no frame. Its token says what to set its parent's count back to.
static const struct bits MUTED_COUNT = {0, 31}, MUTED_LEVEL = {32, 61};

static inline uint64_t stack_mute(struct stack *stack) {
    return bits_put(MUTED_LEVEL, (uint64_t)(stack->top - stack->base)) | ++stack->top->muted;
}

static inline void stack_unmute(struct stack *stack, uint64_t token) {
    if (bits_get(MUTED_LEVEL, token) <= (uint64_t)(stack->top - stack->base))
        stack->base[bits_get(MUTED_LEVEL, token)].muted =
            (uint32_t)bits_get(MUTED_COUNT, token) - 1;
}
