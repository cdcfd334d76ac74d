// Turns the pids and tids of a namespace into the kernel's own, which the rest of a trace uses.
// The tracing service adds each producer's real pid to its packets, and process trees list both.
#include "formats/perfetto/decoder.h"

static_assert((int)PROCESS_PID == THREAD_PID, "one function reads both descriptors");

// The last of the numbers is that of the innermost namespace.
static void note_task(struct machine *machine, struct text task, unsigned pid_field,
                      unsigned inner_field, bool is_foreseen) {
    bool is_malformed = false; // tasks.c reports it
    struct pb_repeated numbers = pb_repeated(task, PB_VARINT(inner_field), &is_malformed);
    uint64_t inner = 0;
    for (uint64_t number; pb_next_number(&numbers, &number);)
        inner = number;
    if (!inner)
        return;
    static_assert((int)TREE_PROCESS_PID == TREE_THREAD_TID, "a pid is its main thread's tid");
    uint64_t pid = pb_find(task, PB_VARINT(pid_field), &is_malformed).value;
    if (!is_foreseen || !map_get(&machine->outer_tids, pid, inner))
        map_put(&machine->outer_tids, pid, inner,
                pb_find(task, PB_VARINT(TREE_THREAD_TID), &is_malformed).value);
}

void perfetto_note_namespaces(struct machine *machine, struct text tree, bool is_foreseen) {
    struct pb_field field;
    for (struct pb_in in = pb_over(tree, &(bool){false}); pb_next(&in, &field);) {
        if (field.tag == PB_BYTES(TREE_PROCESSES))
            note_task(machine, field.bytes, TREE_PROCESS_PID, TREE_PROCESS_NSPID, is_foreseen);
        else if (field.tag == PB_BYTES(TREE_THREADS))
            note_task(machine, field.bytes, TREE_THREAD_TGID, TREE_THREAD_NSTID, is_foreseen);
    }
}

uint32_t perfetto_producer(const struct perfetto_decoder *d) {
    return packet_number(parsed_bytes(&d->queue.current.parser, d->packet), PACKET_TRUSTED_PID);
}

// A task is listed some time after its first events. 0 if it never is.
static int64_t outer_tid(struct perfetto_decoder *d, uint32_t producer, int64_t inner) {
    uint64_t outer;
    do
        outer = map_get(&d->machine->outer_tids, producer, inner);
    while (!outer && perfetto_look_further(d));
    return (int64_t)outer;
}

struct task_ids perfetto_task_ids(struct perfetto_decoder *d, struct text message,
                                  uint32_t producer) {
    INDEX_FIELDS(d, fields, message, THREAD_TID);
    struct task_ids ids = {(int64_t)fields[THREAD_PID].value, (int64_t)fields[THREAD_TID].value};
    // A producer may also describe processes other than itself.
    if (!producer || !ids.pid || ids.pid == producer || outer_tid(d, producer, ids.pid) != producer)
        return ids;
    int64_t tid = ids.tid ? outer_tid(d, producer, ids.tid) : 0;
    return (struct task_ids){producer, tid ?: ids.tid, .is_tid_inner = !tid};
}

int64_t perfetto_pid_seen_by(const struct perfetto_decoder *d, int64_t tid, int64_t pid) {
    if (likely(d->machine->outer_tids.count == 0))
        return pid;
    uint32_t thread = registry_latest_thread(d->request.registry, tid);
    uint32_t process = d->catalog->threads.at[thread].process;
    int64_t writer = process ? d->catalog->processes.at[process].pid : tid;
    return (int64_t)map_get(&d->machine->outer_tids, writer, pid) == writer && writer ? writer
                                                                                      : pid;
}
