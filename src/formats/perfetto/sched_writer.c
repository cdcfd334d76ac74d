// Switches, wakeups and waits, as ftrace's events.
#include "formats/perfetto/writer.h"
#include "model/linux_state.h"

static const struct diagnostic ARGS_LOST = {"perfetto_scheduling_arguments", SEVERITY_DATA_LOSS,
                                            "arguments of wakeups, which Perfetto cannot hold"};

// The release decides what the bits of a state mean, and these are the modern ones.
static void write_system_info(struct perfetto_writer *w) {
    const char *release = UNKNOWN_RELEASE;
    vec_each (source, &w->catalog->sources) {
        const char *own = catalog_text(w->catalog, source->kernel).at;
        if (source->kernel)
            release = has_modern_states(own) ? own : MODERN_STATES_RELEASE;
    }
    size_t packet = start_packet(w->out, MAIN_SEQUENCE), info = pb_open(w->out, PACKET_SYSTEM_INFO);
    size_t names = pb_open(w->out, SYSTEM_UTSNAME);
    pb_text(w->out, UTSNAME_SYSNAME, text_of("Linux"));
    pb_text(w->out, UTSNAME_RELEASE, text_of(release));
    pb_close(w->out, names);
    pb_close(w->out, info);
    pb_close(w->out, packet);
    w->has_system_info = true;
}

static void put_thread(struct perfetto_writer *w, unsigned name_field, unsigned tid_field,
                       uint32_t id) {
    const struct thread *thread = &w->catalog->threads.at[id];
    if (thread->name)
        pb_text(w->out, name_field, catalog_text(w->catalog, thread->name));
    pb_varint(w->out, tid_field, perfetto_tid(w, id));
}

struct ftrace_packet {
    size_t packet, bundle, event, body;
};

static struct ftrace_packet start_event(struct perfetto_writer *w, const struct event *event,
                                        uint32_t running, unsigned kind) {
    describe_thread(w, event->thread);
    describe_thread(w, running);
    struct buffer *out = w->out;
    struct ftrace_packet open = {start_packet(out, MAIN_SEQUENCE)};
    open.bundle = pb_open(out, PACKET_FTRACE_EVENTS);
    pb_varint(out, BUNDLE_CPU, distinct_cpu(&w->cpus, w->catalog, event));
    open.event = pb_open(out, BUNDLE_EVENT);
    pb_varint(out, FTRACE_TIMESTAMP, event->ts);
    pb_varint(out, FTRACE_PID, perfetto_tid(w, running));
    if (event->kind == EVENT_WAKEUP && event->subtype & WAKEUP_IN_INTERRUPT)
        pb_varint(out, FTRACE_COMMON_FLAGS, LINUX_FLAG_HARDIRQ);
    open.body = pb_open(out, kind);
    return open;
}

static void end_event(struct buffer *out, struct ftrace_packet open) {
    pb_close(out, open.body);
    pb_close(out, open.event);
    pb_close(out, open.bundle);
    pb_close(out, open.packet);
}

static void write_switch(struct perfetto_writer *w, const struct event *event) {
    if (!w->has_system_info)
        write_system_info(w);
    int32_t *priority = vec_slot(&w->cpu_priorities, event->track);
    struct ftrace_packet open = start_event(w, event, event->outgoing, FTRACE_SCHED_SWITCH);
    put_thread(w, SWITCH_PREV_COMM, SWITCH_PREV_PID, event->outgoing);
    pb_varint(w->out, SWITCH_PREV_PRIO, *priority);
    pb_varint(w->out, SWITCH_PREV_STATE, linux_prev_state(event));
    put_thread(w, SWITCH_NEXT_COMM, SWITCH_NEXT_PID, event->thread);
    pb_varint(w->out, SWITCH_NEXT_PRIO, event->priority);
    end_event(w->out, open);
    *priority = event->priority;
}

// A bundle must have a CPU. Linux never wakes a thread onto -1, so that says that it has none.
static void write_wakeup(struct perfetto_writer *w, const struct event *event) {
    event_each_arg (arg, event)
        diagnostics_count(&w->catalog->diagnostics, &ARGS_LOST, 1);
    unsigned kind =
        event->subtype & WAKEUP_IS_COMPLETION ? FTRACE_SCHED_WAKEUP : FTRACE_SCHED_WAKING;
    struct ftrace_packet open = start_event(w, event, event->waker, kind);
    put_thread(w, WAKING_COMM, WAKING_PID, event->thread);
    if (!event->track)
        pb_varint(w->out, WAKING_TARGET_CPU, NO_CPU);
    end_event(w->out, open);
}

static void write_object_wait(struct perfetto_writer *w, const struct event *event,
                              uint32_t object) {
    struct ftrace_packet open = start_event(w, event, event->thread, FTRACE_GENERIC);
    pb_text(w->out, GENERIC_NAME, text_of(OBJECT_WAIT_EVENT));
    size_t field = pb_open(w->out, GENERIC_FIELDS);
    pb_text(w->out, GENERIC_FIELD_NAME, text_of("object"));
    pb_text(w->out, GENERIC_FIELD_STRING, catalog_text(w->catalog, object));
    pb_close(w->out, field);
    end_event(w->out, open);
}

// Interned ids start at 1, so the empty string's names nothing.
static void write_blocked_reason(struct perfetto_writer *w, const struct event *event,
                                 uint32_t function) {
    bool *is_interned = vec_slot(&w->kernel_symbols, function);
    if (function && !*is_interned)
        intern_text(w->out, MAIN_SEQUENCE, INTERNED_KERNEL_SYMBOLS, function,
                    catalog_text(w->catalog, function));
    *is_interned = true;
    struct ftrace_packet open = start_event(w, event, 0, FTRACE_SCHED_BLOCKED_REASON);
    pb_varint(w->out, BLOCKED_PID, perfetto_tid(w, event->thread));
    pb_varint(w->out, BLOCKED_CALLER, function);
    pb_varint(w->out, BLOCKED_IO_WAIT, event->subtype == WAIT_FOR_IO);
    end_event(w->out, open);
}

void write_scheduling_event(struct perfetto_writer *w, const struct event *event) {
    uint32_t name = w->catalog->classes.at[event->class].name;
    if (event->kind == EVENT_SWITCH)
        write_switch(w, event);
    else if (event->kind == EVENT_WAKEUP)
        write_wakeup(w, event);
    else if (event->subtype == WAIT_ON_OBJECT)
        write_object_wait(w, event, name);
    else
        write_blocked_reason(w, event, name);
}
