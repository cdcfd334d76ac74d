#include "libweft/scopes.h"

#include "libweft/writer.h"

// ---- What surrounds a macro ----

static size_t level_of(const struct stack *stack, const struct frame *frame) {
    return (size_t)(frame - stack->base);
}

// A scope that the thread has opened since is further in.
static bool is_innermost(const struct claim *claim, const struct stack *stack) {
    return claim && claim->level == level_of(stack, stack->top);
}

static const void *strand_of(const struct strand_scope *scope) {
    return scope ? scope->root : NULL;
}

static void find_context(struct writer *writer, struct caller caller, struct context *context,
                         bool is_unannounced) {
    bool is_on_thread = is_own_stack(&writer->own_stack, caller.depth);
    context->caller = caller;
    context->kind = weft_is_coroutine(caller) ? IN_COROUTINE : is_on_thread ? ON_THREAD : IN_FIBRE;
    context->scope = context->kind == IN_COROUTINE ? weft_coroutine_scope(caller.place) : NULL;
    context->claim = NULL;
    if (!is_on_thread) {
        context->scope = context->scope ?: weft_fibre_scope(caller.depth);
    } else if (writer->claims.count) {
        if (context->scope && is_unannounced)
            weft_claims_contest(&writer->claims, caller.depth, strand_of(context->scope));
        context->claim = weft_claims_review(&writer->claims, caller, strand_of(context->scope));
    }
    context->ids = context->scope ? context->scope->frame.ids : writer->stack.top->ids;
    if (!context->scope && context->claim && is_innermost(context->claim, &writer->stack))
        context->ids = context->claim->ids;
}

void weft_context_find(struct writer *writer, struct caller caller, struct context *context) {
    find_context(writer, caller, context, true);
}

bool weft_context_is_detached(const struct writer *writer, const struct context *context) {
    return context->scope || is_innermost(context->claim, &writer->stack);
}

// Walks outwards from a macro: through its strand, or else the thread's frames, which lead on to
// the strand of a coroutine that has called them.
struct walk {
    const struct stack *stack;
    const struct claim *claim;
    struct frame *frame;
    struct strand_scope *scope;
    bool is_muted; // it has passed a muted scope
};

static struct frame *walk_next(struct walk *walk) {
    if (walk->frame && walk->claim && walk->claim->level >= level_of(walk->stack, walk->frame)) {
        walk->is_muted |= walk->frame->muted > walk->claim->muted;
        walk->scope = weft_strand_scope_of(walk->claim->token);
        walk->frame = NULL;
    }
    struct frame *next = walk->scope ? &walk->scope->frame : walk->frame;
    if (walk->scope)
        walk->scope = walk->scope->outer;
    else if (walk->frame)
        walk->frame = walk->frame > walk->stack->base ? walk->frame - 1 : NULL;
    walk->is_muted |= next && next->muted;
    return next;
}

static struct walk walk_from(const struct writer *writer, const struct context *context) {
    return (struct walk){&writer->stack, context->claim, context->scope ? NULL : writer->stack.top,
                         context->scope};
}

struct weft_hierarchy weft_context_adopted_ids(const struct writer *writer,
                                               const struct context *context) {
    struct walk walk = walk_from(writer, context);
    for (const struct frame *frame; (frame = walk_next(&walk));)
        if (frame->is_adopted)
            return frame->ids;
    return (struct weft_hierarchy){0};
}

struct frame *weft_context_result_frame(struct writer *writer, const struct context *context) {
    struct walk walk = walk_from(writer, context);
    for (struct frame *frame; (frame = walk_next(&walk)) && !walk.is_muted;)
        if (frame->site && !frame->site->is_function)
            return frame;
    return NULL;
}

static void claim_calls(struct writer *writer, struct caller caller,
                        const struct strand_scope *scope, const struct site *site) {
    if ((site && !site_may_claim(site)) || !is_own_stack(&writer->own_stack, caller.depth))
        return;
    weft_claims_add(&writer->claims, caller,
                    (struct claim){.token = scope->token,
                                   .strand = scope->root,
                                   .site = site,
                                   .ids = scope->frame.ids,
                                   .level = level_of(&writer->stack, writer->stack.top),
                                   .muted = writer->stack.top->muted});
}

void weft_context_claim(struct writer *writer, struct caller caller) {
    struct context context;
    find_context(writer, caller, &context, false);
    if (context.kind == IN_COROUTINE && context.scope && context.scope->is_coroutine)
        claim_calls(writer, caller, context.scope, NULL);
}

// ---- Opening ----

// A scope that is being opened.
struct opening {
    struct frame *frame; // null if there is no memory
    struct strand_scope *scope;
    uint64_t serial;
};

// A fibre that is dropped never ends its scopes. That shows when its stack is used again.
static struct strand_scope *forget_if_dropped(struct strand_scope *scope, uintptr_t depth,
                                              const struct site *site) {
    struct strand_scope *root = scope->root;
    if (!site || root->frame.site != site || root->address != depth)
        return scope;
    while (root->innermost != root)
        weft_strand_close(root->innermost);
    weft_strand_close(root);
    return NULL;
}

// A signal handler's own stack is no fibre: the handler ends before its thread goes on.
static bool is_for_thread(const struct context *context) {
    return context->kind == ON_THREAD ||
           (context->kind == IN_FIBRE && !context->scope && weft_is_on_signal_stack());
}

static struct opening prepare_in_strand(struct writer *writer, const struct context *context,
                                        const struct site *site) {
    bool is_coroutine = context->kind == IN_COROUTINE;
    uintptr_t address = is_coroutine ? (uintptr_t)context->caller.place : context->caller.depth;
    struct strand_scope *outer = context->scope;
    if (outer && outer->is_coroutine != is_coroutine)
        outer = NULL;
    else if (outer && !is_coroutine)
        outer = forget_if_dropped(outer, address, site);
    uint64_t serial = weft_stack_spare_id(&writer->stack);
    struct strand_scope *scope = weft_strand_prepare(outer, address, is_coroutine, serial);
    return (struct opening){scope ? &scope->frame : NULL, scope, serial};
}

static struct opening prepare(struct writer *writer, const struct context *context,
                              const struct site *site) {
    struct opening opening = is_for_thread(context)
                                 ? (struct opening){weft_stack_prepare(&writer->stack)}
                                 : prepare_in_strand(writer, context, site);
    struct frame *frame = opening.frame;
    if (!frame)
        return opening;
    frame->site = NULL;
    frame->plain_token = frame->epoch = 0;
    frame->muted = 0;
    frame->result = 0;
    frame->is_span = frame->implied = frame->is_adopted = false;
    return opening;
}

static uint64_t finish(struct writer *writer, const struct context *context, struct opening opening,
                       uint64_t token) {
    opening.frame->token = token;
    if (!opening.scope) {
        writer->stack.non_spans += !opening.frame->is_span;
        stack_push(&writer->stack, opening.frame);
        return token;
    }
    token = weft_strand_open(opening.scope, opening.serial);
    if (opening.scope->is_coroutine)
        claim_calls(writer, context->caller, opening.scope, opening.frame->site);
    return token;
}

static void begin_nested(struct writer *writer, struct frame *frame, struct event *event,
                         uint64_t token) {
    event_copy_name(event, frame->name);
    writer_put(writer, event);
    writer->stack.span_ids.next += event->ids.current == writer->stack.span_ids.next;
    frame->plain_token = token;
    frame->began = event->time;
    frame->is_span = frame->implied = true;
}

static bool begin_in_table(struct writer *writer, struct event *event, struct async_slot *slot) {
    if (!weft_async_claim(&writer->session->async, event->ids.current, slot)) {
        weft_lost_events++;
        return false;
    }
    event_copy_name(event, slot->name);
    writer_put(writer, event);
    *slot->span = (struct span_start){event->ids, event->time, event->site, event->strand};
    weft_async_open(*slot);
    return true;
}

// A span that began earlier may overlap any other, so it is a strand by itself.
static uint64_t strand_number(struct opening opening, const struct event *event, uint64_t token) {
    const struct strand_scope *scope = opening.scope;
    return scope && scope->outer && !event->given_time ? scope->root->frame.token : token;
}

uint64_t weft_scope_begin(struct writer *writer, struct context *context, struct event *event) {
    struct opening opening = prepare(writer, context, event->site);
    struct frame *frame = opening.frame;
    if (!frame) {
        weft_lost_events++;
        return 0;
    }
    if (opening.scope && !opening.scope->outer && context->scope && context->kind == IN_FIBRE)
        context->ids = writer->stack.top->ids; // those of a dropped fibre are not in force
    bool is_scoped = event->kind == WEFT_TRACE_BEGIN;
    bool nests = is_scoped && !opening.scope && !event->given_time;
    uint64_t token =
        weft_stack_resolve(&writer->stack, &event->ids, context->ids, event->kind, nests);
    frame->ids = event->ids;
    frame->site = is_scoped ? event->site : NULL;
    event->strand = is_scoped && !nests ? strand_number(opening, event, token) : 0;
    if (nests)
        begin_nested(writer, frame, event, token);
    else if (begin_in_table(writer, event, &frame->detached) && is_scoped)
        frame->epoch = writer->session->epoch;
    return finish(writer, context, opening, token);
}

uint64_t weft_scope_mute(struct writer *writer, const struct context *context) {
    if (is_for_thread(context))
        return stack_mute(&writer->stack);
    struct opening opening = prepare(writer, context, NULL);
    if (!opening.frame)
        return 0;
    opening.frame->ids = context->ids;
    opening.frame->muted = 1;
    return finish(writer, context, opening, opening.serial);
}

uint64_t weft_scope_adopt(struct writer *writer, const struct context *context,
                          struct weft_hierarchy ids) {
    struct opening opening = prepare(writer, context, NULL);
    if (!opening.frame)
        return 0;
    weft_resolve_adopted(&ids, context->ids);
    opening.frame->ids = ids;
    opening.frame->is_adopted = true;
    return finish(writer, context, opening, weft_stack_spare_id(&writer->stack));
}

// ---- Closing ----

static void end_in_strand(struct writer *writer, struct strand_scope *scope) {
    for (struct strand_scope *ended = NULL; ended != scope;) {
        ended = scope->root->innermost;
        weft_frame_end(writer, &ended->frame);
        weft_strand_close(ended);
    }
}

static bool end_on_thread(struct writer *writer, uint64_t token) {
    const struct frame *frame = writer->stack.top;
    while (frame > writer->stack.base && frame->token != token)
        frame--;
    if (frame == writer->stack.base)
        return false;
    weft_stack_unwind(writer, frame);
    return true;
}

void weft_scope_end(struct writer *writer, uint64_t token, uintptr_t depth) {
    struct strand_scope *scope = token & STRAND_TOKEN ? weft_strand_scope_of(token) : NULL;
    if (scope) {
        weft_claims_contest(&writer->claims, depth, scope->root);
        end_in_strand(writer, scope);
    } else if (token < LOWEST_ID) {
        stack_unmute(&writer->stack, token);
    } else if (token & STRAND_TOKEN) {
        weft_lost_events++;
    } else if (!end_on_thread(writer, token)) {
        // It was ended as if a longjmp had skipped it, but its fibre's stack lies inside the
        // thread's. From now on all of that is taken as fibres.
        weft_lost_events++;
        writer->own_stack = (struct own_stack){.is_whole = true};
    }
}

void weft_scope_end_site(struct writer *writer, const struct context *context,
                         const struct site *site) {
    struct strand_scope *scope = context->scope;
    while (scope && scope->frame.site != site)
        scope = scope->outer;
    if (scope)
        return end_in_strand(writer, scope);
    const struct frame *frame = writer->stack.top;
    while (frame > writer->stack.base && frame->site != site)
        frame--;
    if (frame > writer->stack.base && is_for_thread(context))
        weft_stack_unwind(writer, frame);
}
