// The session that writes events to the kernel's user_events, for whoever listens.
//
// An activity's id must be unique, which an id that a caller picks is not. So its lower half is the
// span's id, and its upper half a serial number, or 0 for an id that libweft made. The kernel gives
// events their times, which leaves a span's `began` free to keep that half until its end.
#include "libweft/tracepoints.h"
#include "libweft/writer.h"

// A listener may come at any time, so the names that the program gave are repeated this often.
static const uint64_t NAME_PERIOD = 1 * SECOND;

struct kernel_session {
    struct session base;
    _Atomic uint64_t next_serial; // counts up from a random number, as ids do
};

// ---- Activities ----

// The stack has not yet used up a scoped span's id, and has just used up an async span's.
static bool has_made_id(const struct stack *stack, const struct event *begin) {
    return begin->ids.current == (recorded_kind(begin) == WEFT_TRACE_BEGIN
                                      ? stack->span_ids.next
                                      : stack->spare_ids.next - 1);
}

// A span that is neither on this thread nor async is taken to have an id that libweft made.
static struct activity find_activity(struct session *session, uint64_t id) {
    if (id == 0)
        return (struct activity){0};
    for (const struct writer *writer = weft_first_writer; writer; writer = writer->inner) {
        const struct stack *stack = &writer->stack;
        for (const struct frame *frame = stack->top; frame > stack->base; frame--)
            if (frame->is_span && frame->ids.current == id)
                return (struct activity){frame->began, id};
    }
    return (struct activity){weft_async_began(&session->async, id), id};
}

static void identify(struct session *session, const struct stack *stack, struct event *event,
                     struct eventheader_context *context) {
    if (event->kind == WEFT_TRACE_BEGIN || event->kind == WEFT_TRACE_ASYNC_BEGIN) {
        event->time =
            has_made_id(stack, event) ? 0 : ((struct kernel_session *)session)->next_serial++;
        context->activity = (struct activity){event->time, event->ids.current};
        context->related = find_activity(session, event->ids.parent);
    } else if (event->kind == WEFT_TRACE_END || event->kind == WEFT_TRACE_ASYNC_END) {
        context->activity = (struct activity){event->began, event->ids.current};
    } else if (event->site) {
        context->activity = find_activity(session, event->ids.current);
    }
}

// ---- Events ----

static void send_event(struct session *session, struct writer *writer, struct event *event) {
    bool is_log = event->kind == WEFT_TRACE_LOG;
    unsigned tracepoint = is_log ? log_tracepoint(event->level) : SPAN_TRACEPOINT;
    struct eventheader_context context = {.level = (uint8_t)tracepoint_level(tracepoint)};
    if (atomic_load_explicit(&weft_lost_events, memory_order_relaxed) != 0)
        context.dropped = atomic_exchange(&weft_lost_events, 0);
    identify(session, &writer->stack, event, &context);
    size_t size = weft_eventheader_encode(writer->outbox.bytes, event, &context);
    if (!weft_tracepoints_write(tracepoint, writer->outbox.bytes, size))
        weft_lost_events += context.dropped + 1;
}

static void repeat_names(struct session *session, struct writer *writer) {
    uint64_t now = clock_read(&writer->clock);
    struct outbox *outbox = &writer->outbox;
    if (outbox->names_epoch == session->epoch && now < outbox->names_due_at)
        return;
    outbox->names_epoch = session->epoch;
    outbox->names_due_at = now + NAME_PERIOD;
    char name[THREAD_NAME_SIZE];
    if (weft_get_given_process_name(name))
        send_event(session, writer, &(struct event){.kind = WEFT_TRACE_PROCESS_NAME, .text = name});
    if (weft_get_given_thread_name(name))
        send_event(session, writer, &(struct event){.kind = WEFT_TRACE_THREAD_NAME, .text = name});
}

static void kernel_put(struct session *session, struct writer *writer, struct event *event) {
    int saved_errno = errno;
    if (event->site)
        repeat_names(session, writer);
    send_event(session, writer, event);
    errno = saved_errno;
}

static void kernel_leave(struct session *session, struct writer *writer) {
    (void)session;
    writer->outbox.names_due_at = 0;
}

// Nothing tells whether the kernel got the event. If it did, a scoped span's id is out, though the
// stack has not used it up.
static void kernel_recover(struct session *session, struct writer *writer) {
    (void)session;
    writer->stack.span_ids = (struct id_block){0};
    weft_lost_events++;
}

// ---- The session ----

static void kernel_release(struct session *session, bool in_use) {
    if (in_use)
        return;
    weft_async_deinit(&session->async);
    weft_unmap(session, sizeof(struct kernel_session));
}

static void kernel_close(struct session *session, bool in_use) {
    weft_tracepoints_close(in_use);
    kernel_release(session, in_use);
}

static struct session *kernel_fork(struct session *session, bool in_use);

static struct session *kernel_create(void) {
    static const struct session_ops ops = {
        .nests_by_thread = true,
        .put = kernel_put,
        .leave = kernel_leave,
        .recover = kernel_recover,
        .fork = kernel_fork,
        .close = kernel_close,
    };
    struct kernel_session *session = weft_map(sizeof *session);
    if (!session)
        return NULL;
    session->base.ops = &ops;
    session->next_serial = weft_random_id();
    return &session->base;
}

static struct session *kernel_fork(struct session *session, bool in_use) {
    kernel_release(session, in_use);
    return kernel_create();
}

int weft_user_events_session_open(const char *provider, struct session **out) {
    *out = kernel_create();
    if (!*out)
        return ENOMEM;
    int error = weft_tracepoints_open(provider);
    if (error)
        kernel_release(*out, false);
    return error;
}
