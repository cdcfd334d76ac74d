// The functions behind the macros.
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "libweft/encode.h"
#include "libweft/names.h"
#include "libweft/tracepoints.h"
#include "libweft/writer.h"

enum { LOG_SIZE = 2 * KIB };

static const struct weft_internal_items NO_ITEMS = {
    .ids = {TRACE_UNSET_ID, TRACE_UNSET_ID, TRACE_UNSET_ID, 0},
};

static uint64_t count_lost(void) {
    weft_lost_events++;
    return 0;
}

// Whether an event can be recorded. If only a writer is lacking, it counts as lost.
static bool can_record(const struct writer *writer) {
    if (!writer)
        count_lost();
    return writer && writer->session;
}

// A run-time name is copied first, which gives it the same length wherever it shows.
static void copy_name(struct event *event, char room[NAME_SIZE]) {
    if (!event->text)
        return;
    event->cuts += !text_copy(room, NAME_SIZE, event->text);
    event->text = room;
}

static uint64_t push_ids(struct stack *stack, struct frame *frame, struct weft_hierarchy ids,
                         uint64_t token) {
    frame->ids = ids;
    frame->token = token;
    frame->plain_token = 0;
    frame->site = NULL;
    frame->is_span = frame->implied = false;
    stack->non_spans++;
    stack_push(stack, frame);
    return token;
}

static uint64_t begin_scoped(struct writer *writer, struct event *event) {
    struct stack *stack = &writer->stack;
    struct frame *frame = weft_stack_prepare(stack);
    if (!frame)
        return count_lost();
    uint64_t token = weft_stack_resolve(stack, &event->ids, true);
    copy_name(event, frame->name);
    writer_put(writer, event);
    stack->span_ids.next += event->ids.current == stack->span_ids.next;
    frame->ids = event->ids;
    frame->token = frame->plain_token = token;
    frame->began = event->time;
    frame->result = 0;
    frame->site = event->site;
    frame->is_span = frame->implied = true;
    stack_push(stack, frame);
    return token;
}

static uint64_t begin_async(struct writer *writer, struct event *event) {
    struct frame *frame = weft_stack_prepare(&writer->stack);
    if (!frame)
        return count_lost();
    uint64_t token = weft_stack_resolve(&writer->stack, &event->ids, false);
    struct async_slot slot;
    if (weft_async_claim(&writer->session->async, event->ids.current, &slot)) {
        copy_name(event, slot.name);
        writer_put(writer, event);
        *slot.span = (struct span_start){event->ids, event->time, event->site};
        weft_async_open(slot);
    } else {
        count_lost();
    }
    return push_ids(&writer->stack, frame, event->ids, token);
}

static void put_in_current_span(struct writer *writer, struct event *event) {
    event->ids = writer->stack.top->ids;
    writer_put(writer, event);
}

uint64_t weft_internal_event(enum weft_trace_kind kind, const struct weft_internal_site *origin,
                             const char *name, const struct weft_internal_items *items) {
    ENTER_WRITER(writer);
    if (!can_record(writer))
        return 0;
    const struct site *site = site_of(origin);
    const char *given_name = name ? name : "";
    struct event event;
    event_init(&event, kind, site, site->name ? NULL : given_name);
    event.ids = items->ids;
    event.args = items->args;
    event.arg_count = MIN(items->arg_count, EVENT_MAX_ARGS);
    event.cuts = site->cut + (items->arg_count > EVENT_MAX_ARGS);
    if (kind == WEFT_TRACE_BEGIN)
        return begin_scoped(writer, &event);
    if (kind == WEFT_TRACE_ASYNC_BEGIN)
        return begin_async(writer, &event);
    if (kind != WEFT_TRACE_INSTANT && kind != WEFT_TRACE_COUNTER)
        event.flow_id = items->ids.current;
    char room[NAME_SIZE];
    copy_name(&event, room);
    put_in_current_span(writer, &event);
    return 0;
}

static NOINLINE void end_generally(uint64_t token) {
    ENTER_WRITER(writer);
    if (!writer)
        return;
    for (const struct frame *frame = writer->stack.top; frame > writer->stack.base; frame--) {
        if (frame->token == token) {
            weft_stack_unwind(writer, frame);
            return;
        }
    }
}

void weft_end_innermost(const struct site *site) {
    ENTER_WRITER(writer);
    if (!writer)
        return;
    const struct frame *frame = writer->stack.top;
    while (frame > writer->stack.base && frame->site != site)
        frame--;
    if (frame > writer->stack.base)
        weft_stack_unwind(writer, frame);
}

// The hot path: the begin of a span with nothing but a literal name, and the end of one with no
// result, into a chunk that has room and already defines the site. It calls nothing, and leaves
// every other case to the general path. With a back end there is no chunk, and so never room.

static inline struct writer *try_enter(uintptr_t call_depth) {
    struct writer *writer = weft_first_writer;
    if (!LIKELY(writer && !writer_is_busy(writer)))
        return NULL;
    writer_mark_busy(writer, call_depth);
    return writer;
}

static inline bool try_put_plain(struct writer *writer, uint64_t head, uint64_t *now) {
    uint64_t *at = writer->segment.chunk.at;
    uintptr_t limit = atomic_load_explicit(&writer->plain_limit, memory_order_relaxed);
    if (!LIKELY((uintptr_t)at < limit && clock_try_read(&writer->clock, now)))
        return false;
    chunk_publish_plain(&writer->segment.chunk, at, limit - (uintptr_t)at, head, *now);
    return true;
}

HOT uint64_t weft_internal_begin(const struct weft_internal_site *origin) {
    struct writer *writer = try_enter(CALL_DEPTH);
    if (LIKELY(writer)) {
        const struct site *site = site_of(origin);
        struct frame *parent = writer->stack.top, *frame = parent + 1;
        uint64_t now;
        if (LIKELY(parent->implied && parent < writer->stack.last &&
                   segment_defines(&writer->segment, site) &&
                   try_put_plain(writer, site->plain_begin, &now))) {
            uint64_t id = frame->plain_token = writer->stack.span_ids.next++;
            frame->began = now;
            frame->site = site;
            stack_push(&writer->stack, frame);
            writer_mark_idle(writer);
            return id;
        }
        writer_mark_idle(writer);
    }
    return weft_internal_event(WEFT_TRACE_BEGIN, origin, NULL, &NO_ITEMS);
}

HOT void weft_internal_end(uint64_t token) {
    struct writer *writer = try_enter(CALL_DEPTH);
    if (LIKELY(writer)) {
        struct frame *frame = writer->stack.top;
        uint64_t now;
        if (LIKELY(frame->plain_token == token &&
                   try_put_plain(writer, plain_head(FXT_END, 0, 0), &now))) {
            writer->stack.top = frame - 1;
            writer_mark_idle(writer);
            return;
        }
        writer_mark_idle(writer);
    }
    end_generally(token);
}

void weft_internal_async_end(const struct weft_internal_site *origin, uint64_t id, int64_t result) {
    ENTER_WRITER(writer);
    struct async_slot slot;
    if (!can_record(writer) ||
        !weft_async_end(&writer->session->async, id, site_of(origin)->category, &slot))
        return;
    struct event event;
    event_init_end(&event, WEFT_TRACE_ASYNC_END, slot.span, slot.name, result);
    writer_put(writer, &event);
    weft_async_release(slot);
}

uint64_t weft_internal_adopt(struct weft_hierarchy ids) {
    if (!is_tracing())
        return 0;
    ENTER_WRITER(writer);
    struct frame *frame = writer && writer->session ? weft_stack_prepare(&writer->stack) : NULL;
    if (!frame)
        return 0;
    uint64_t token = weft_stack_resolve_adopted(&writer->stack, &ids);
    return push_ids(&writer->stack, frame, ids, token);
}

void weft_internal_set_result(int64_t result) {
    if (!is_tracing() || !weft_first_writer)
        return;
    ENTER_WRITER(writer);
    if (!writer)
        return;
    struct frame *frame = writer->stack.top;
    while (frame > writer->stack.base && (!frame->is_span || frame->site->is_function))
        frame--;
    frame->result = result;
    frame->plain_token = result == 0 ? frame->token : 0;
}

struct weft_hierarchy weft_internal_hierarchy(void) {
    if (!is_tracing() || !weft_first_writer)
        return (struct weft_hierarchy){0};
    ENTER_WRITER(writer);
    return writer ? writer->stack.top->ids : (struct weft_hierarchy){0};
}

uint64_t weft_current_id(void) {
    return weft_internal_hierarchy().current;
}

void weft_internal_log(const struct weft_internal_site *origin, enum weft_log_level level,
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

    ENTER_WRITER(writer);
    if (!can_record(writer))
        return;
    struct event event;
    event_init(&event, WEFT_TRACE_LOG, site_of(origin), message);
    event.level = MIN(level, WEFT_LOG_FATAL);
    event.cuts = kept < length;
    put_in_current_span(writer, &event);
}

static void announce_name(enum weft_trace_kind kind, void get_name(char[THREAD_NAME_SIZE])) {
    if (!is_tracing())
        return;
    char name[THREAD_NAME_SIZE];
    get_name(name);
    ENTER_WRITER(writer);
    if (can_record(writer))
        put_in_current_span(writer, &(struct event){.kind = kind, .text = name});
}

void weft_internal_name_thread(const char *name) {
    weft_set_thread_name(name);
    announce_name(WEFT_TRACE_THREAD_NAME, weft_get_thread_name);
}

void weft_internal_name_process(const char *name) {
    weft_set_process_name(name);
    announce_name(WEFT_TRACE_PROCESS_NAME, weft_get_process_name);
}
