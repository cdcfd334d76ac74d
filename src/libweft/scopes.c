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

// Far below a fibre's scope, a call is either deep in it or the first of another fibre.
static void find_in_fibre(struct macro macro, struct context *context) {
    uintptr_t beyond;
    context->scope = weft_fibre_scope(macro.caller.depth, &beyond);
    context->is_in_doubt =
        !context->scope && beyond && !(macro.site && site_starts_fibres(macro.site)) &&
        !weft_stack_ends_below(macro.caller.depth, beyond) && !weft_is_on_signal_stack();
}

static void find_claim(struct writer *writer, struct context *context, bool is_unannounced) {
    const void *strand = strand_of(context->scope);
    if (strand && is_unannounced)
        weft_claims_contest(&writer->claims, context->caller.depth, strand);
    context->claim =
        weft_claims_review(&writer->claims, context->caller, context->kind == IN_COROUTINE, strand);
    if (strand || !is_innermost(context->claim, &writer->stack))
        return;
    context->lineage = context->claim->lineage;
    context->is_in_doubt = context->claim->is_in_doubt;
}

static void find_context(struct writer *writer, struct macro macro, struct context *context,
                         bool is_unannounced) {
    bool is_on_thread = is_own_stack(&writer->own_stack, macro.caller.depth);
    bool is_coroutine = weft_is_coroutine(macro.caller, macro.place);
    context->caller = macro.caller;
    context->kind = is_coroutine ? IN_COROUTINE : is_on_thread ? ON_THREAD : IN_FIBRE;
    context->scope =
        is_coroutine && macro.caller.place->is_in_scope ? weft_coroutine_scope(macro.place) : NULL;
    context->claim = NULL;
    context->is_in_doubt = false;
    if (!is_on_thread && !context->scope)
        find_in_fibre(macro, context);
    context->lineage = frame_lineage(context->scope ? &context->scope->frame : writer->stack.top);
    if (is_on_thread && writer->claims.count)
        find_claim(writer, context, is_unannounced);
    if (context->is_in_doubt)
        context->lineage = (struct lineage){0};
}

void weft_context_find(struct writer *writer, struct macro macro, struct context *context) {
    find_context(writer, macro, context, true);
}

bool weft_context_is_detached(const struct writer *writer, const struct context *context) {
    return context->scope || context->is_in_doubt || is_innermost(context->claim, &writer->stack);
}

// Walks outwards from a macro: through its strand, or else the thread's frames, which lead on to
// the strand of a coroutine that has called them.
struct walk {
    const struct stack *stack;
    const struct claim *claim;
    struct frame *frame;
    struct strand_scope *scope;
    bool is_in_doubt; // it has ended early for that reason
    bool is_muted;    // it has passed a muted scope
};

static struct frame *walk_next(struct walk *walk) {
    if (walk->frame && walk->claim && walk->claim->level >= level_of(walk->stack, walk->frame)) {
        walk->is_muted |= walk->frame->muted > walk->claim->muted;
        walk->is_in_doubt = walk->claim->is_in_doubt;
        walk->scope = walk->is_in_doubt ? NULL : weft_strand_scope_of(walk->claim->token);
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
    return (struct walk){&writer->stack, context->claim,
                         context->scope || context->is_in_doubt ? NULL : writer->stack.top,
                         context->scope, context->is_in_doubt};
}

struct lineage weft_context_adopted(const struct writer *writer, const struct context *context) {
    struct walk walk = walk_from(writer, context);
    for (const struct frame *frame; (frame = walk_next(&walk));)
        if (frame->is_adopted)
            return frame_lineage(frame);
    return (struct lineage){0};
}

struct frame *weft_context_result_frame(struct writer *writer, const struct context *context) {
    struct walk walk = walk_from(writer, context);
    for (struct frame *frame; (frame = walk_next(&walk)) && !walk.is_muted;)
        if (frame->site && !frame->site->is_function)
            return frame;
    // With no span in sight, the caller may be a coroutine that has not said that it was resumed.
    if (!walk.is_muted && (walk.is_in_doubt || (!context->scope && weft_has_coroutines())))
        weft_unplaced_events++;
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
                                   .lineage = frame_lineage(&scope->frame),
                                   .level = level_of(&writer->stack, writer->stack.top),
                                   .muted = writer->stack.top->muted});
}

void weft_context_claim(struct writer *writer, struct caller caller) {
    struct context context;
    find_context(writer, macro_of(caller, NULL), &context, false);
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

// A child in the same trace has its parent's flags.
static void set_lineage(struct frame *frame, struct lineage own, struct lineage around) {
    bool is_same_trace =
        own.ids.root == around.ids.root && own.ids.root_high == around.ids.root_high;
    if (!own.flags && is_same_trace && own.ids.parent != 0)
        own.flags = around.flags;
    frame_set_lineage(frame, own);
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
    if (opening.scope && !opening.scope->outer && context->kind == IN_FIBRE &&
        !context->is_in_doubt) {
        site_note_fibre(event->site);
        context->lineage = frame_lineage(writer->stack.top); // and not a dropped fibre's
    }
    if (context->is_in_doubt && event->ids.parent == TRACE_UNSET_ID)
        weft_unplaced_events++;
    bool is_scoped = event->kind == WEFT_TRACE_BEGIN;
    bool nests = is_scoped && !opening.scope && !event->given_time;
    struct lineage own = weft_lineage_of(event->ids);
    uint64_t token =
        weft_stack_resolve(&writer->stack, &own.ids, context->lineage.ids, event->kind, nests);
    set_lineage(frame, own, context->lineage);
    event->ids = own.ids;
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
    if (context->is_in_doubt) // for the sake of the events inside it
        weft_unplaced_events++;
    struct opening opening = prepare(writer, context, NULL);
    if (!opening.frame)
        return 0;
    frame_set_lineage(opening.frame, context->lineage);
    opening.frame->muted = 1;
    return finish(writer, context, opening, opening.serial);
}

uint64_t weft_scope_adopt(struct writer *writer, const struct context *context,
                          struct weft_hierarchy ids) {
    struct opening opening = prepare(writer, context, NULL);
    if (!opening.frame)
        return 0;
    struct lineage own = weft_lineage_of(ids);
    weft_resolve_adopted(&own.ids, context->lineage.ids);
    set_lineage(opening.frame, own, context->lineage);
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
