// Context switches, as ftrace's sched_switch events.
#include "formats/perfetto/writer.h"
#include "model/linux_state.h"

// The release decides what the bits of a state mean, and these are the modern ones.
static void write_system_info(struct perfetto_writer *w) {
    const char *release = MODERN_STATES_RELEASE;
    vec_each (source, &w->catalog->sources)
        if (source->kernel && has_modern_states(catalog_text(w->catalog, source->kernel).at))
            release = catalog_text(w->catalog, source->kernel).at;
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

void write_sched_switch(struct perfetto_writer *w, const struct event *event) {
    if (!w->has_system_info)
        write_system_info(w);
    describe_thread(w, event->thread);
    struct written_cpu *cpu = vec_slot(&w->cpus, event->track);
    // After a thread that a filter took out, the CPU is idle.
    if (!cpu->has_switched || cpu->thread)
        cpu->thread = event->outgoing;
    describe_thread(w, cpu->thread);
    struct buffer *out = w->out;
    size_t packet = start_packet(out, MAIN_SEQUENCE), bundle = pb_open(out, PACKET_FTRACE_EVENTS);
    pb_varint(out, BUNDLE_CPU, event->cpu);
    size_t entry = pb_open(out, BUNDLE_EVENT);
    pb_varint(out, FTRACE_TIMESTAMP, event->ts);
    pb_varint(out, FTRACE_PID, perfetto_tid(w, cpu->thread));
    size_t body = pb_open(out, FTRACE_SCHED_SWITCH);
    put_thread(w, SWITCH_PREV_COMM, SWITCH_PREV_PID, cpu->thread);
    pb_varint(out, SWITCH_PREV_PRIO, cpu->priority);
    pb_varint(out, SWITCH_PREV_STATE, linux_state_bits(event->subtype));
    put_thread(w, SWITCH_NEXT_COMM, SWITCH_NEXT_PID, event->thread);
    pb_varint(out, SWITCH_NEXT_PRIO, event->priority);
    pb_close(out, body);
    pb_close(out, entry);
    pb_close(out, bundle);
    pb_close(out, packet);
    *cpu = (struct written_cpu){event->thread, event->priority, true};
}
