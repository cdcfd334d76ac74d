// The functions behind the macros, but for the most common cases, which hot.c takes.
#include "libweft/events.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "libweft/names.h"
#include "libweft/scopes.h"
#include "libweft/tracepoints.h"
#include "libweft/writer.h"

enum { LOG_SIZE = 2 * KIB };

// Whether an event can be recorded. If only a writer is lacking, it counts as lost.
static bool can_record(const struct writer *writer) {
    if (!writer)
        weft_lost_events++;
    return writer && writer->session;
}

static void put_in_context(struct writer *writer, const struct context *context,
                           struct event *event) {
    event->ids = context->lineage.ids;
    if (context->is_in_doubt &&
        (event->kind == WEFT_TRACE_INSTANT || event->kind == WEFT_TRACE_LOG))
        weft_unplaced_events++;
    writer_put(writer, event);
}

// Readers tie a flow to a span of its thread, or to an instant at the same time. So in a strand it
// gets an instant, whose parent is the strand's span.
static void put_flow(struct writer *writer, const struct context *context, struct event *flow) {
    if (weft_context_is_detached(writer, context) && writer->session->ops->nests_by_thread) {
        struct event instant = *flow;
        instant.kind = WEFT_TRACE_INSTANT;
        put_in_context(writer, context, &instant);
        flow->given_time = instant.time;
    }
    put_in_context(writer, context, flow);
}

static void take_items(struct event *event, const struct weft_internal_items *items) {
    static const struct weft_hierarchy UNSET = {TRACE_UNSET_ID, TRACE_UNSET_ID, TRACE_UNSET_ID};
    event->ids = items->has_more_than_args ? items->ids : UNSET;
    event->given_time = items->has_more_than_args ? items->time : 0;
    event->args = items->args.at;
    event->arg_count = MIN(items->args.count, EVENT_MAX_ARGS);
    event->cuts = event->site->cut + (items->args.count > EVENT_MAX_ARGS);
}

static uint64_t mute(struct writer *writer, struct caller caller) {
    struct context context;
    weft_context_find(writer, macro_of(caller, NULL), &context);
    return weft_scope_mute(writer, &context);
}

static uint64_t record_event(const struct weft_internal_site *origin, struct caller caller,
                             const struct weft_internal_items *items,
                             struct weft_internal_text name) {
    ENTER_WRITER(writer, caller.depth);
    if (!can_record(writer))
        return writer && origin->is_outermost_in_coroutine ? mute(writer, caller) : 0;
    const struct site *site = site_of(origin);
    struct context context;
    weft_context_find(writer, macro_of(caller, site), &context);
    struct event event;
    event_init(&event, origin->kind, site, site->name ? NULL : name.at ?: "");
    event.text_most = name.at ? name.most : 0;
    take_items(&event, items);
    if (event.kind == WEFT_TRACE_BEGIN || event.kind == WEFT_TRACE_ASYNC_BEGIN) {
        if (event.given_time) // a span does not begin after its macro
            event.given_time = MIN(event.given_time, clock_read(&writer->clock));
        return weft_scope_begin(writer, &context, &event);
    }
    char room[NAME_SIZE];
    event_copy_name(&event, room);
    if (event.kind == WEFT_TRACE_INSTANT || event.kind == WEFT_TRACE_COUNTER) {
        put_in_context(writer, &context, &event);
    } else {
        event.flow_id = event.ids.current;
        put_flow(writer, &context, &event);
    }
    return 0;
}

uint64_t weft_internal_event(const struct weft_internal_site *origin,
                             const struct weft_internal_place *place,
                             const struct weft_internal_items *items,
                             struct weft_internal_text name) {
    return record_event(origin, (struct caller){CALL_DEPTH, place}, items, name);
}

uint64_t weft_begin_generally(const struct weft_internal_site *origin, struct caller caller,
                              const struct weft_internal_args *args) {
    struct weft_internal_items items;
    weft_internal_start_items(&items, args ? args->at : NULL);
    items.args.count = args ? args->count : 0;
    return record_event(origin, caller, &items, (struct weft_internal_text){0});
}

uint64_t weft_mute_generally(struct caller caller) {
    ENTER_WRITER(writer, caller.depth);
    return writer ? mute(writer, caller) : 0;
}

void weft_end_generally(uint64_t token, uintptr_t depth) {
    ENTER_WRITER(writer, depth);
    if (writer)
        weft_scope_end(writer, token, depth);
}

void weft_end_innermost(const struct site *site, uintptr_t depth) {
    ENTER_WRITER(writer, depth);
    if (!writer)
        return;
    struct context context;
    weft_context_find(writer, macro_of((struct caller){depth}, NULL), &context);
    weft_scope_end_site(writer, &context, site);
}

void weft_internal_async_end(const struct weft_internal_site *origin, uint64_t id, int64_t result) {
    ENTER_WRITER(writer, CALL_DEPTH);
    struct async_slot slot;
    if (!can_record(writer) ||
        !weft_async_end(&writer->session->async, id, site_of(origin)->category, &slot))
        return;
    struct event event;
    event_init_end(&event, WEFT_TRACE_ASYNC_END, slot.span, slot.name, result);
    writer_put(writer, &event);
    weft_async_release(slot);
}

// While tracing is off, ids are still handed on. A process that adopts none pays nothing for that.
static atomic_bool has_adopted;

static bool may_have_ids(void) {
    return is_tracing() || atomic_load_explicit(&has_adopted, memory_order_relaxed);
}

uint64_t weft_internal_adopt(struct weft_hierarchy ids, const struct weft_internal_place *place) {
    if (has_root(ids) && !atomic_load_explicit(&has_adopted, memory_order_relaxed))
        has_adopted = true;
    struct caller caller = {CALL_DEPTH, place};
    if (!may_have_ids() && !weft_is_coroutine(caller, (uintptr_t)place))
        return 0;
    ENTER_WRITER(writer, caller.depth);
    if (!writer)
        return 0;
    struct context context;
    weft_context_find(writer, macro_of(caller, NULL), &context);
    return weft_scope_adopt(writer, &context, ids);
}

void weft_internal_set_result(int64_t result, const struct weft_internal_place_copy *copy) {
    if (!is_tracing())
        return;
    ENTER_WRITER(writer, CALL_DEPTH);
    if (!writer)
        return;
    struct context context;
    weft_context_find(
        writer, (struct macro){{CALL_DEPTH, copy ? &copy->place : NULL}, copy ? copy->address : 0},
        &context);
    struct frame *frame = weft_context_result_frame(writer, &context);
    if (!frame)
        return;
    frame->result = result;
    frame->plain_token = result == 0 && frame->is_span ? frame->token : 0;
}

void weft_internal_resumed(const struct weft_internal_place *place) {
    if (!may_have_ids())
        return;
    ENTER_WRITER(writer, CALL_DEPTH);
    if (writer)
        weft_context_claim(writer, (struct caller){CALL_DEPTH, place});
}

void weft_internal_lay_canary(void *room, size_t size) {
    struct writer *writer = weft_first_writer;
    if (writer && !writer_is_busy(writer))
        weft_claims_lay_canary(&writer->claims, room, size);
}

static struct lineage lineage_in_force(uintptr_t depth) {
    if (!may_have_ids())
        return (struct lineage){0};
    ENTER_WRITER(writer, depth);
    if (!writer)
        return (struct lineage){0};
    struct context context;
    weft_context_find(writer, macro_of((struct caller){depth}, NULL), &context);
    return writer->session ? context.lineage : weft_context_adopted(writer, &context);
}

struct weft_hierarchy weft_internal_hierarchy(void) {
    struct lineage lineage = lineage_in_force(CALL_DEPTH);
    if (lineage.ids.parent == 0 && !is_tracing()) // as weft_from_traceparent gave it
        weft_internal_put_flags(&lineage.ids, lineage.flags);
    else
        weft_lineage_note(lineage);
    return lineage.ids;
}

uint64_t weft_current_id(void) {
    return lineage_in_force(CALL_DEPTH).ids.current;
}

uint64_t weft_now(void) {
    if (!is_tracing())
        return weft_kernel_time(CLOCK_BOOTTIME);
    ENTER_WRITER(writer, CALL_DEPTH);
    return writer ? clock_read(&writer->clock) : weft_kernel_time(CLOCK_BOOTTIME);
}

void weft_internal_log(const struct weft_internal_site *origin,
                       const struct weft_internal_place *place, enum weft_log_level level,
                       const char *format, ...) {
    uint32_t wanted_by = WEFT_INTERNAL_ON | listener_mask(log_tracepoint(level));
    if (!(__atomic_load_n(&origin->state, __ATOMIC_RELAXED) & wanted_by))
        return;                 // the site is on only for those who listen to other levels
    char message[LOG_SIZE + 1]; // one byte more shows whether the cut splits a character
    int saved_errno = errno;
    va_list args;
    va_start(args, format);
    int wanted = vsnprintf(message, sizeof message, format, args);
    va_end(args);
    errno = saved_errno;
    size_t length = (size_t)MAX(wanted, 0), kept = text_fit(message, length, LOG_SIZE - 1);
    message[kept] = '\0';

    ENTER_WRITER(writer, CALL_DEPTH);
    if (!can_record(writer))
        return;
    struct event event;
    event_init(&event, WEFT_TRACE_LOG, site_of(origin), message);
    event.level = MIN(level, WEFT_LOG_FATAL);
    event.cuts = kept < length;
    struct context context;
    weft_context_find(writer, macro_of((struct caller){CALL_DEPTH, place}, event.site), &context);
    put_in_context(writer, &context, &event);
}

static void announce_name(enum weft_trace_kind kind, void get_name(char[THREAD_NAME_SIZE])) {
    if (!is_tracing())
        return;
    char name[THREAD_NAME_SIZE];
    get_name(name);
    ENTER_WRITER(writer, CALL_DEPTH);
    if (can_record(writer))
        writer_put(writer,
                   &(struct event){.kind = kind, .text = name, .ids = writer->stack.top->ids});
}

void weft_internal_name_thread(struct weft_internal_text name) {
    char room[THREAD_NAME_SIZE];
    text_copy_most(room, sizeof room, name.at, name.most);
    weft_set_thread_name(room);
    announce_name(WEFT_TRACE_THREAD_NAME, weft_get_thread_name);
}

void weft_internal_name_process(struct weft_internal_text name) {
    char room[THREAD_NAME_SIZE];
    text_copy_most(room, sizeof room, name.at, name.most);
    weft_set_process_name(room);
    announce_name(WEFT_TRACE_PROCESS_NAME, weft_get_process_name);
}
