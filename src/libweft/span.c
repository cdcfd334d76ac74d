#include "libweft/span.h"

#include "libweft/writer.h"

enum { FIRST_CAPACITY = 32, ID_BLOCK_SIZE = 1 << 20 };

// Ids start at a random place in [2^62, 2^62 + 2^61). That leaves room to count up from, keeps
// them positive as signed numbers, and keeps them far from the small ids that callers pick.
static const uint64_t SEED_RANGE = UINT64_C(1) << 61;
static _Atomic uint64_t next_block;

uint64_t weft_random_id(void) {
    return LOWEST_ID + weft_random() % SEED_RANGE;
}

void weft_ids_reseed(void) {
    next_block = weft_random_id();
}

static uint64_t peek_id(struct id_block *block) {
    if (!has_ids_in_hand(block)) {
        if (next_block == 0) // ids are adopted before tracing has ever started
            atomic_compare_exchange_strong(&next_block, &(uint64_t){0}, LOWEST_ID);
        uint64_t first = atomic_fetch_add(&next_block, ID_BLOCK_SIZE);
        *block = (struct id_block){first, first + ID_BLOCK_SIZE};
    }
    return block->next;
}

uint64_t weft_stack_spare_id(struct stack *stack) {
    peek_id(&stack->spare_ids);
    return stack->spare_ids.next++;
}

static bool is_unset(uint64_t id) {
    return id == 0 || id == TRACE_UNSET_ID;
}

static void resolve_root(struct weft_hierarchy *ids, struct weft_hierarchy around) {
    if (ids->root_high != 0 || !is_unset(ids->root))
        return;
    if (ids->parent == 0) {
        ids->root = ids->current;
    } else if (has_root(around)) {
        ids->root = around.root;
        ids->root_high = around.root_high;
    } else {
        ids->root = ids->parent;
    }
}

uint64_t weft_stack_resolve(struct stack *stack, struct weft_hierarchy *ids,
                            struct weft_hierarchy around, enum weft_trace_kind kind, bool nests) {
    uint64_t next_id = peek_id(&stack->span_ids); // used up only once its begin is recorded
    uint64_t token = nests && is_unset(ids->current) ? next_id : weft_stack_spare_id(stack);
    // An async span keeps an id of 0, a first packet's number, since its end will be given that.
    if (kind == WEFT_TRACE_BEGIN ? is_unset(ids->current) : ids->current == TRACE_UNSET_ID)
        ids->current = token;
    if (ids->parent == TRACE_UNSET_ID)
        ids->parent = around.current;
    resolve_root(ids, around);
    return token;
}

void weft_resolve_adopted(struct weft_hierarchy *ids, struct weft_hierarchy around) {
    if (ids->current == TRACE_UNSET_ID)
        ids->current = around.current;
    if (ids->parent == TRACE_UNSET_ID)
        ids->parent = around.parent;
    resolve_root(ids, around);
}

bool weft_stack_init(struct stack *stack) {
    struct frame *base = weft_map(FIRST_CAPACITY * sizeof *base);
    if (!base)
        return false;
    *stack = (struct stack){.base = base, .top = base, .last = base + FIRST_CAPACITY - 1};
    return true;
}

void weft_stack_deinit(struct stack *stack) {
    weft_unmap(stack->base, (size_t)(stack->last + 1 - stack->base) * sizeof *stack->base);
}

void weft_stack_settle(struct stack *stack) {
    struct frame *frame = stack->top;
    while (frame->plain_token != 0 && frame->plain_token != frame->token)
        frame--;
    while (++frame <= stack->top) {
        frame->ids = child_of(frame[-1].ids, frame->plain_token);
        frame->flags = frame[-1].flags;
        frame->result = 0;
        frame->is_span = frame->implied = true;
        frame->is_adopted = false;
        frame->epoch = 0;
        atomic_signal_fence(memory_order_release);
        frame->token = frame->plain_token;
    }
}

void weft_stack_carry_over(struct stack *stack) {
    for (struct frame *frame = stack->top; frame > stack->base; frame--) {
        frame->plain_token = 0;
        frame->is_span = frame->implied = false;
    }
    stack->non_spans = (size_t)(stack->top - stack->base);
    stack->span_ids = stack->spare_ids = (struct id_block){0}; // they may be a parent process's
}

static COLD bool grow(struct stack *stack) {
    GUARD(LOCK_NONE);
    size_t count = (size_t)(stack->last - stack->base) + 1;
    struct frame *base = weft_map(2 * count * sizeof *base);
    if (!base)
        return false;
    memcpy(base, stack->base, count * sizeof *base);
    weft_stack_deinit(stack);
    stack->base = base;
    stack->top = base + count - 1;
    stack->last = base + 2 * count - 1;
    return true;
}

struct frame *weft_stack_prepare(struct stack *stack) {
    return stack->top < stack->last || grow(stack) ? stack->top + 1 : NULL;
}

static void record_end(struct writer *writer, const struct span_start *span, const char *name,
                       int64_t result) {
    struct event event;
    event_init_end(&event, WEFT_TRACE_END, span, name, result);
    writer_put(writer, &event);
}

void weft_frame_end(struct writer *writer, const struct frame *frame) {
    if (!writer->session)
        return;
    if (frame->is_span) {
        record_end(writer, &(struct span_start){frame->ids, frame->began, frame->site}, frame->name,
                   frame->result);
    } else if (frame->epoch == writer->session->epoch) {
        weft_async_end_scoped(frame->detached);
        record_end(writer, frame->detached.span, frame->detached.name, frame->result);
        weft_async_release(frame->detached);
    }
}

void weft_stack_unwind(struct writer *writer, const struct frame *lowest) {
    for (struct stack *stack = &writer->stack; stack->top >= lowest; stack->top--) {
        weft_frame_end(writer, stack->top);
        stack->non_spans -= !stack->top->is_span;
    }
}
