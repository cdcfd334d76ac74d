// The descriptors of processes, threads and tracks. Each has one uuid, since a reader takes a
// second for a new process or thread.
#include "formats/perfetto/writer.h"

enum uuid_kind { UUID_TRACK, UUID_THREAD, UUID_PROCESS, UUID_KINDS };

static uint64_t uuid_of(enum uuid_kind kind, uint32_t id) {
    return (uint64_t)id * UUID_KINDS + kind;
}

struct descriptor {
    size_t packet, body;
};

static struct descriptor start_descriptor(struct buffer *out, uint64_t uuid, uint64_t parent) {
    struct descriptor descriptor;
    descriptor.packet = start_packet(out, MAIN_SEQUENCE);
    descriptor.body = pb_open(out, PACKET_TRACK_DESCRIPTOR);
    pb_varint(out, DESCRIPTOR_UUID, uuid);
    if (parent)
        pb_varint(out, DESCRIPTOR_PARENT_UUID, parent);
    return descriptor;
}

static void end_descriptor(struct buffer *out, struct descriptor descriptor) {
    pb_close(out, descriptor.body);
    pb_close(out, descriptor.packet);
}

static void put_name(struct perfetto_writer *w, unsigned field, uint32_t name) {
    if (name)
        pb_text(w->out, field, catalog_text(w->catalog, name));
}

static bool has_changed(uint32_t *described, uint32_t name) {
    bool is_new = *described != name + 1;
    *described = name + 1;
    return is_new;
}

void describe_process(struct perfetto_writer *w, uint32_t id) {
    const struct process *process = &w->catalog->processes.at[id];
    if (!id || !has_changed(vec_slot(&w->described_processes, id), process->name))
        return;
    struct descriptor descriptor = start_descriptor(w->out, uuid_of(UUID_PROCESS, id), 0);
    size_t body = pb_open(w->out, DESCRIPTOR_PROCESS);
    pb_varint(w->out, PROCESS_PID, written_pid(w->catalog, id));
    put_name(w, PROCESS_NAME, process->name);
    put_name(w, PROCESS_LABELS, process->labels);
    pb_close(w->out, body);
    end_descriptor(w->out, descriptor);
}

static void put_thread(struct perfetto_writer *w, uint32_t id) {
    const struct thread *thread = &w->catalog->threads.at[id];
    size_t body = pb_open(w->out, DESCRIPTOR_THREAD);
    pb_varint(w->out, THREAD_PID, written_pid(w->catalog, thread->process));
    pb_varint(w->out, THREAD_TID, perfetto_tid(w, id));
    put_name(w, THREAD_NAME, thread->name);
    pb_close(w->out, body);
}

static void write_thread(struct perfetto_writer *w, uint32_t id) {
    const struct thread *thread = &w->catalog->threads.at[id];
    if (!has_changed(vec_slot(&w->described_threads, id), thread->name))
        return;
    describe_process(w, thread->process);
    struct descriptor descriptor =
        start_descriptor(w->out, uuid_of(UUID_THREAD, id),
                         thread->process ? uuid_of(UUID_PROCESS, thread->process) : 0);
    put_thread(w, id);
    end_descriptor(w->out, descriptor);
}

// A descriptor needs a pid, so a thread without one gets it only if it has spans.
void describe_thread(struct perfetto_writer *w, uint32_t thread) {
    if (w->catalog->threads.at[thread].process)
        write_thread(w, thread);
}

// A track has the thread or process of its nearest ancestor, so only a parent with the same will
// do.
static uint32_t usable_parent(const struct catalog *catalog, uint32_t id) {
    const struct track *track = &catalog->tracks.at[id],
                       *parent = &catalog->tracks.at[track->parent];
    bool has_same_owner =
        parent->thread == track->thread &&
        catalog_track_process(catalog, track->parent) == catalog_track_process(catalog, id);
    return has_same_owner ? track->parent : 0;
}

static uint64_t describe_owner(struct perfetto_writer *w, const struct track *track) {
    if (track->thread) {
        write_thread(w, track->thread);
        return uuid_of(UUID_THREAD, track->thread);
    }
    describe_process(w, track->process);
    return track->process ? uuid_of(UUID_PROCESS, track->process) : 0;
}

// `parent` has been described, if it is not 0.
static void write_track(struct perfetto_writer *w, uint32_t id, uint32_t parent) {
    const struct track *track = &w->catalog->tracks.at[id];
    uint64_t owner = describe_owner(w, track);
    bool is_own = catalog_is_threads_own(w->catalog, id);
    *vec_slot(&w->tracks, id) =
        (struct described_track){is_own ? owner : uuid_of(UUID_TRACK, id), track->name};
    if (is_own)
        return;
    bool is_threads_second = track->stands_for_thread && track->kind != TRACK_COUNTER;
    uint64_t above = parent ? w->tracks.at[parent].uuid : is_threads_second ? 0 : owner;
    struct descriptor descriptor = start_descriptor(w->out, w->tracks.at[id].uuid, above);
    put_name(w, DESCRIPTOR_NAME, track->name);
    if (is_threads_second) {
        put_thread(w, track->thread);
        pb_varint(w->out, DESCRIPTOR_DISALLOW_MERGING, true);
    }
    if (track->kind == TRACK_COUNTER) {
        size_t counter = pb_open(w->out, DESCRIPTOR_COUNTER);
        put_name(w, COUNTER_UNIT_NAME, track->unit);
        pb_close(w->out, counter);
    }
    end_descriptor(w->out, descriptor);
}

static uint64_t describe_with_ancestors(struct perfetto_writer *w, uint32_t id, unsigned depth) {
    enum { MAX_DEPTH = 64 }; // which also ends a cycle
    uint32_t parent = depth < MAX_DEPTH ? usable_parent(w->catalog, id) : 0;
    if (parent && !vec_slot(&w->tracks, parent)->uuid)
        describe_with_ancestors(w, parent, depth + 1);
    write_track(w, id, parent);
    return w->tracks.at[id].uuid;
}

uint64_t describe_track(struct perfetto_writer *w, uint32_t track) {
    return describe_with_ancestors(w, track, 0);
}

// A reader takes the first word for the process's name.
static void put_command_line(struct perfetto_writer *w, const struct process *process) {
    struct text line = catalog_text(w->catalog, process->cmdline),
                name = catalog_text(w->catalog, process->name);
    if (name.size && text_starts_with(line, name.at) && line.at[name.size] == ' ') {
        pb_text(w->out, TREE_PROCESS_CMDLINE, name);
        line = text_skip(line, name.size + 1);
    }
    pb_text(w->out, TREE_PROCESS_CMDLINE, line.size ? line : name);
}

static void write_process_tree(struct perfetto_writer *w, uint32_t id) {
    const struct process *process = &w->catalog->processes.at[id];
    size_t packet = start_packet(w->out, MAIN_SEQUENCE),
           tree = pb_open(w->out, PACKET_PROCESS_TREE);
    size_t entry = pb_open(w->out, TREE_PROCESSES);
    pb_varint(w->out, TREE_PROCESS_PID, written_pid(w->catalog, id));
    if (process->parent)
        pb_varint(w->out, TREE_PROCESS_PPID, written_pid(w->catalog, process->parent));
    put_command_line(w, process);
    pb_close(w->out, entry);
    pb_close(w->out, tree);
    pb_close(w->out, packet);
}

void describe_the_rest(struct perfetto_writer *w) {
    const struct catalog *catalog = w->catalog;
    for (uint32_t id = 1; id < catalog->processes.count; id++) {
        const struct process *process = &catalog->processes.at[id];
        describe_process(w, id);
        if (!process->parent && !process->cmdline)
            continue;
        write_process_tree(w, id);
        w->described_processes.at[id] = 0; // to name it after that
        describe_process(w, id);
    }
    for (uint32_t id = 1; id < catalog->threads.count; id++)
        (*vec_slot(&w->described_threads, id) ? write_thread : describe_thread)(w, id);
    for (uint32_t id = 1; id < w->tracks.count; id++)
        if (w->tracks.at[id].uuid && w->tracks.at[id].name != catalog->tracks.at[id].name)
            describe_track(w, id);
}
