// The scheduler's events: switches, wakeups, and what threads wait for.
#include <sched.h>

#include "formats/perfetto/ftrace.h"
#include "model/gaps.h"
#include "model/linux_state.h"

// A thread mostly has the name that it had, which is quicker to compare than to look up.
static uint32_t name_like(struct perfetto_decoder *d, uint32_t thread, struct text name) {
    uint32_t last = d->catalog->threads.at[thread].name;
    return text_equal(catalog_text(d->catalog, last), name) ? last
                                                            : catalog_intern(d->catalog, name);
}

static uint32_t give_name(struct perfetto_decoder *d, uint32_t thread, struct text name,
                          int64_t ts) {
    if (thread)
        perfetto_name_thread(d, thread, name_like(d, thread, name), NAMED_BY_SCHEDULER, ts);
    return thread;
}

// A loss before the CPU's first event had no time to be put at.
static void add_cpu_track(struct perfetto_decoder *d, struct ftrace_cpu *cpu, int64_t ts) {
    cpu->track = registry_cpu_track(d->request.registry, cpu->number);
    if (cpu->is_cut)
        batch_cut_stay(d->out, cpu->track, (int32_t)cpu->number, ts);
}

static struct event *start_event(struct perfetto_decoder *d, enum event_kind kind, int64_t ts,
                                 struct ftrace_cpu *cpu, uint32_t thread) {
    if (unlikely(!cpu->track))
        add_cpu_track(d, cpu, ts);
    struct event *event = batch_start(d->out, kind, ts);
    event->cpu = (int32_t)cpu->number;
    event->track = cpu->track;
    event->thread = thread;
    cpu->is_cut &= kind == EVENT_WAIT;
    return event;
}

// Switches.

void sched_add_switch(struct perfetto_decoder *d, struct ftrace_cpu *cpu,
                      struct context_switch change) {
    if (!d->machine->has_kernel && !is_timeless_state(change.state))
        perfetto_prescan(d);
    cpu->running = change.incoming;
    perfetto_name_thread(d, change.incoming, change.name, NAMED_BY_SCHEDULER, change.ts);
    struct event *event = start_event(d, EVENT_SWITCH, change.ts, cpu, cpu->running);
    event->subtype = linux_state_of(change.state, !d->machine->has_old_states);
    event->outgoing = change.outgoing;
    if (unlikely(state_has_exited(event->subtype)) && change.outgoing)
        vec_slot(&d->threads, change.outgoing)->exit_time = change.ts;
    event->priority = (int32_t)change.priority;
    sched_note_arrival(cpu, change.name, change.priority);
}

static void decode_switch(struct perfetto_decoder *d, const struct ftrace_event *event,
                          struct text message) {
    INDEX_FIELDS(d, fields, message, SWITCH_NEXT_PRIO);
    struct context_switch change = {
        event->ts, sched_thread(d, (int64_t)fields[SWITCH_NEXT_PID].value, event->ts),
        .state = fields[SWITCH_PREV_STATE].value, .priority = fields[SWITCH_NEXT_PRIO].value};
    int64_t prev = (int64_t)fields[SWITCH_PREV_PID].value;
    change.outgoing = prev && prev == event->tid ? event->thread : sched_thread(d, prev, event->ts);
    give_name(d, change.outgoing, fields[SWITCH_PREV_COMM].bytes, event->ts);
    change.name = name_like(d, change.incoming, fields[SWITCH_NEXT_COMM].bytes);
    sched_add_switch(d, event->cpu, change);
}

// Wakeups.

struct event *sched_add_wakeup(struct perfetto_decoder *d, const struct ftrace_event *event,
                               int64_t tid) {
    struct event *wakeup =
        start_event(d, EVENT_WAKEUP, event->ts, event->cpu, sched_thread(d, tid, event->ts));
    wakeup->waker = event->tid ? event->thread : 0;
    wakeup->subtype = linux_flags_show_interrupt(event->flags) ? WAKEUP_IN_INTERRUPT : 0;
    return wakeup;
}

static struct event *add_named_wakeup(struct perfetto_decoder *d, const struct ftrace_event *event,
                                      struct pb_field tid, struct pb_field name) {
    struct event *wakeup = sched_add_wakeup(d, event, (int64_t)tid.value);
    give_name(d, wakeup->thread, name.bytes, event->ts);
    return wakeup;
}

static void decode_waking(struct perfetto_decoder *d, const struct ftrace_event *event,
                          struct text message) {
    INDEX_FIELDS(d, fields, message, WAKING_TARGET_CPU);
    struct event *wakeup = add_named_wakeup(d, event, fields[WAKING_PID], fields[WAKING_COMM]);
    if ((int64_t)fields[WAKING_TARGET_CPU].value == NO_CPU) { // see sched_writer.c
        wakeup->cpu = NO_CPU;
        wakeup->track = 0;
    }
}

static void decode_wakeup(struct perfetto_decoder *d, const struct ftrace_event *event,
                          struct text message) {
    decode_waking(d, event, message);
    vec_last(&d->out->events)->subtype |= WAKEUP_IS_COMPLETION;
}

static void decode_new_task(struct perfetto_decoder *d, const struct ftrace_event *event,
                            struct text message) {
    INDEX_FIELDS(d, fields, message, NEW_TASK_CLONE_FLAGS);
    if (fields[NEW_TASK_CLONE_FLAGS].tag && fields[NEW_TASK_PID].value)
        perfetto_place_child(d, event->thread, (int64_t)fields[NEW_TASK_PID].value,
                             fields[NEW_TASK_CLONE_FLAGS].value & CLONE_THREAD, event->ts);
    add_named_wakeup(d, event, fields[NEW_TASK_PID], fields[NEW_TASK_COMM]);
}

// With some kernels it has no pid, and is about the thread that runs.
void sched_decode_rename(struct perfetto_decoder *d, const struct ftrace_event *event,
                         struct text message) {
    INDEX_FIELDS(d, fields, message, RENAME_NEW_COMM);
    int64_t tid = fields[RENAME_PID].tag ? (int64_t)fields[RENAME_PID].value : event->tid;
    give_name(d, sched_thread(d, tid, event->ts), fields[RENAME_NEW_COMM].bytes, event->ts);
}

// Waits.

static void add_wait(struct perfetto_decoder *d, const struct ftrace_event *event, int64_t tid,
                     enum wait_kind kind, uint32_t reason) {
    struct event *wait =
        start_event(d, EVENT_WAIT, event->ts, event->cpu, sched_thread(d, tid, event->ts));
    wait->subtype = kind;
    wait->class = catalog_class(d->catalog, (struct event_class){reason});
}

// A recorder that was not asked for the kernel's symbols leaves a number that names nothing.
static void decode_blocked_reason(struct perfetto_decoder *d, const struct ftrace_event *event,
                                  struct text message) {
    INDEX_FIELDS(d, fields, message, BLOCKED_IO_WAIT);
    struct interned_tables *tables = &d->sequence->interned;
    struct interned *symbol =
        interned_find(tables, IID_KERNEL_SYMBOLS, fields[BLOCKED_CALLER].value);
    add_wait(d, event, (int64_t)fields[BLOCKED_PID].value,
             fields[BLOCKED_IO_WAIT].value ? WAIT_FOR_IO : WAIT_IN_FUNCTION,
             perfetto_entry_string(d, tables, symbol));
}

void sched_decode_object_wait(struct perfetto_decoder *d, const struct ftrace_event *event,
                              struct text message) {
    struct text field = pb_find(message, PB_BYTES(GENERIC_FIELDS), &d->is_malformed).bytes;
    struct text object = pb_find(field, PB_BYTES(GENERIC_FIELD_STRING), &d->is_malformed).bytes;
    add_wait(d, event, event->tid, WAIT_ON_OBJECT, catalog_intern(d->catalog, object));
}

bool sched_is_object_wait(struct perfetto_decoder *d, struct pb_field body) {
    return body.tag == PB_BYTES(FTRACE_GENERIC) &&
           text_is(pb_find(body.bytes, PB_BYTES(GENERIC_NAME), &d->is_malformed).bytes,
                   OBJECT_WAIT_EVENT);
}

event_decoder *sched_decoder_of(uint64_t tag) {
    switch (tag) {
    case PB_BYTES(FTRACE_SCHED_SWITCH):
        return decode_switch;
    case PB_BYTES(FTRACE_SCHED_WAKING):
    case PB_BYTES(FTRACE_SCHED_WAKEUP_NEW):
        return decode_waking;
    case PB_BYTES(FTRACE_SCHED_WAKEUP):
        return decode_wakeup;
    case PB_BYTES(FTRACE_TASK_NEWTASK):
        return decode_new_task;
    case PB_BYTES(FTRACE_SCHED_BLOCKED_REASON):
        return decode_blocked_reason;
    default:
        return NULL;
    }
}
