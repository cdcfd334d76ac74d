// Processes and threads: which one a number means, and what it is called.
#include "formats/perfetto/decoder.h"
#include "model/sweep.h"

uint32_t perfetto_any_process(struct perfetto_decoder *d, int64_t pid) {
    return registry_present_process(d->request.registry, pid);
}

uint32_t perfetto_process(struct perfetto_decoder *d, int64_t pid) {
    return pid ? perfetto_any_process(d, pid) : 0;
}

uint32_t perfetto_claim_process(struct perfetto_decoder *d, int64_t pid) {
    uint32_t process = perfetto_any_process(d, pid);
    if (*vec_slot(&d->claimed_processes, process)) {
        registry_reuse_pid(d->request.registry, pid);
        process = perfetto_any_process(d, pid);
    }
    *vec_slot(&d->claimed_processes, process) = true;
    return process;
}

uint32_t perfetto_thread(struct perfetto_decoder *d, int64_t pid, int64_t tid) {
    struct thread_registry *registry = d->request.registry;
    const struct catalog *catalog = registry->catalog;
    uint32_t latest = registry_latest_thread(registry, tid);
    if (!pid && latest)
        return latest;
    if (!pid && map_get(&d->machine->listed_pids, tid, 0))
        pid = tid;
    if (!pid)
        return registry_thread_by_tid(registry, tid);
    if (catalog->processes.at[catalog->threads.at[latest].process].pid == pid)
        return latest;
    return registry_thread(registry, perfetto_any_process(d, pid), tid);
}

// It stays out of the registry, where its number means some other thread.
static uint32_t add_inner_thread(struct perfetto_decoder *d, uint32_t process, int64_t tid) {
    struct thread added = {tid, process, .source = d->request.source,
                           .machine = d->request.registry->machine};
    return catalog_put(d->catalog, threads, added);
}

uint32_t perfetto_claim_thread(struct perfetto_decoder *d, uint32_t process, struct task_ids ids) {
    struct thread_registry *registry = d->request.registry;
    int64_t tid = ids.tid;
    if (ids.is_tid_inner)
        return add_inner_thread(d, process, tid);
    uint32_t thread =
        process ? registry_thread(registry, process, tid) : registry_thread_by_tid(registry, tid);
    if (vec_slot(&d->threads, thread)->is_claimed)
        thread = registry_new_thread(registry, process, tid);
    vec_slot(&d->threads, thread)->is_claimed = true;
    return thread;
}

struct place perfetto_thread_place(struct perfetto_decoder *d, uint32_t thread) {
    return (struct place){catalog_thread_track(d->catalog, thread), thread};
}

void perfetto_name_thread(struct perfetto_decoder *d, uint32_t thread, uint32_t name,
                          enum name_source source, int64_t time) {
    struct known_thread *known = vec_slot(&d->threads, thread);
    known->last_scheduled = MAX(known->last_scheduled, time);
    if (!thread || !name || source < known->name_source ||
        (source == known->name_source && time < known->name_time))
        return;
    known->name_source = source;
    known->name_time = time;
    struct thread *entry = &d->catalog->threads.at[thread];
    entry->name = name;
    if (known->names_process)
        d->catalog->processes.at[entry->process].name = name;
}

// The CPUs' events are not in one order, so only times tell that a number is used again.
static bool is_older(struct perfetto_decoder *d, uint32_t thread, int64_t ts) {
    int64_t last = vec_slot(&d->threads, thread)->last_scheduled;
    return last && last < ts;
}

uint32_t perfetto_living_thread(struct perfetto_decoder *d, int64_t tid, int64_t ts) {
    uint32_t thread = perfetto_thread(d, 0, tid);
    int64_t exit = vec_slot(&d->threads, thread)->exit_time;
    return unlikely(exit && exit < ts) ? registry_reuse_tid(d->request.registry, tid) : thread;
}

void perfetto_place_child(struct perfetto_decoder *d, uint32_t creator, int64_t tid,
                          bool is_sibling, int64_t ts) {
    uint32_t thread = perfetto_thread(d, 0, tid), home = d->catalog->threads.at[creator].process;
    bool is_reused = is_older(d, thread, ts);
    if (!is_reused && d->catalog->threads.at[thread].process)
        return;
    if (is_reused && !is_sibling)
        registry_reuse_pid(d->request.registry, tid);
    uint32_t process = is_sibling ? home : perfetto_process(d, tid);
    thread = (is_reused ? registry_new_thread : registry_thread)(d->request.registry, process, tid);
    if (is_sibling && !home)
        *vec_add(&d->machine->strays) = (struct stray_thread){thread, creator};
    if (is_sibling)
        return;
    struct process *entry = &d->catalog->processes.at[process];
    if (!entry->parent && home != process)
        entry->parent = home;
    vec_slot(&d->threads, thread)->names_process = !entry->name;
    entry->name = entry->name ?: d->catalog->threads.at[thread].name;
}

// Any name is better than that of its main thread.
static void name_process(struct perfetto_decoder *d, uint32_t process, uint32_t name,
                         bool replaces) {
    struct thread_registry *registry = d->request.registry;
    struct process *entry = &d->catalog->processes.at[process];
    uint32_t first =
        registry_find_thread(registry, process, registry_own_pid(registry, entry->pid));
    struct known_thread *known = vec_slot(&d->threads, first);
    if (!name || (entry->name && !replaces && !known->names_process))
        return;
    entry->name = name;
    known->names_process = false;
}

struct command {
    uint32_t line, program; // 0 if there is none
};

static struct command read_command(struct perfetto_decoder *d, struct text message, uint64_t tag) {
    struct pb_repeated words = pb_repeated(message, tag, &d->is_malformed);
    struct text program, word;
    if (!pb_next_bytes(&words, &program))
        return (struct command){0};
    d->scratch.count = 0;
    buffer_add_text(&d->scratch, program);
    while (pb_next_bytes(&words, &word)) {
        buffer_add_char(&d->scratch, ' ');
        buffer_add_text(&d->scratch, word);
    }
    uint32_t line = catalog_intern(d->catalog, buffer_text(&d->scratch));
    // Some programs write all their words over the first.
    const char *space = memchr(program.at, ' ', program.size);
    if (space && d->scratch.count == program.size)
        program.size = space - program.at;
    return (struct command){line, catalog_intern(d->catalog, program)};
}

// Joined with commas, as Chrome's JSON has them. 0 if there are none.
static uint32_t read_labels(struct perfetto_decoder *d, struct text message) {
    struct pb_repeated labels = pb_repeated(message, PB_BYTES(PROCESS_LABELS), &d->is_malformed);
    d->scratch.count = 0;
    for (struct text label; pb_next_bytes(&labels, &label);)
        perfetto_join(d, d->scratch.count ? "," : "", label);
    return catalog_intern(d->catalog, buffer_text(&d->scratch));
}

void perfetto_describe_process(struct perfetto_decoder *d, uint32_t process, struct text message) {
    struct command command = read_command(d, message, PB_BYTES(PROCESS_CMDLINE));
    uint32_t name = catalog_intern(
        d->catalog, pb_find(message, PB_BYTES(PROCESS_NAME), &d->is_malformed).bytes);
    struct process *entry = &d->catalog->processes.at[process];
    entry->cmdline = command.line ?: entry->cmdline;
    name_process(d, process, name ?: command.program, name);
    entry->labels = read_labels(d, message) ?: entry->labels;
}

void perfetto_decode_process_descriptor(struct perfetto_decoder *d, struct text message) {
    int64_t pid = perfetto_task_ids(d, message, perfetto_producer(d)).pid;
    perfetto_describe_process(d, perfetto_any_process(d, pid), message);
}

static uint32_t described_thread(struct perfetto_decoder *d, struct text message) {
    struct task_ids ids = perfetto_task_ids(d, message, perfetto_producer(d));
    if (!ids.is_tid_inner)
        return perfetto_thread(d, ids.pid, ids.tid);
    uint32_t process = perfetto_any_process(d, ids.pid);
    const struct thread *last = &d->catalog->threads.at[d->sequence->thread];
    return last->process == process && last->tid == ids.tid ? d->sequence->thread
                                                            : add_inner_thread(d, process, ids.tid);
}

void perfetto_decode_thread_descriptor(struct perfetto_decoder *d, struct text message,
                                       uint32_t thread) {
    INDEX_FIELDS(d, fields, message, THREAD_REFERENCE_INSTRUCTIONS);
    thread = thread ?: described_thread(d, message);
    perfetto_name_thread(d, thread, catalog_intern(d->catalog, fields[THREAD_NAME].bytes),
                         NAMED_BY_DESCRIPTOR, 0);
    d->sequence->thread = thread;
    d->sequence->has_reference = true;
    d->sequence->reference_ns = us_to_ns(fields[THREAD_REFERENCE_US].value);
    d->sequence->thread_clocks[THREAD_CLOCK_TIME] = fields[THREAD_REFERENCE_THREAD_US].value;
    d->sequence->thread_clocks[THREAD_CLOCK_INSTRUCTIONS] =
        fields[THREAD_REFERENCE_INSTRUCTIONS].value;
}

// A process tree does not list main threads, so the scheduler's may lack their process until here.
static void adopt_main_thread(struct perfetto_decoder *d, uint32_t process, int64_t pid) {
    struct thread_registry *registry = d->request.registry;
    uint32_t thread = registry_latest_thread(registry, pid);
    if (thread && !registry->catalog->threads.at[thread].process)
        registry_thread(registry, process, pid);
    map_put(&d->machine->listed_pids, pid, 0, true);
}

// An exec changes only the command, and an orphan only its parent, to init or to another ancestor.
static bool is_another_process(const struct catalog *catalog, const struct process *known,
                               struct command command, uint32_t parent) {
    enum { INIT_PID = 1, MOST_ANCESTORS = 64 }; // damage can make a ring of them
    if (!known->cmdline || !command.line || command.line == known->cmdline || !known->parent ||
        !parent || catalog->processes.at[parent].pid == INIT_PID)
        return false;
    uint32_t ancestor = known->parent;
    for (int i = 0; ancestor && ancestor != parent && i < MOST_ANCESTORS; i++)
        ancestor = catalog->processes.at[ancestor].parent;
    return ancestor != parent;
}

static void decode_tree_process(struct perfetto_decoder *d, struct text message) {
    INDEX_FIELDS(d, fields, message, TREE_PROCESS_PPID);
    int64_t pid = (int64_t)fields[TREE_PROCESS_PID].value;
    uint32_t process = perfetto_any_process(d, pid);
    uint32_t parent = perfetto_process(d, (int64_t)fields[TREE_PROCESS_PPID].value);
    struct command command = read_command(d, message, PB_BYTES(TREE_PROCESS_CMDLINE));
    if (is_another_process(d->catalog, &d->catalog->processes.at[process], command, parent)) {
        registry_reuse_pid(d->request.registry, pid);
        process = perfetto_any_process(d, pid);
        if (d->catalog->threads.at[registry_latest_thread(d->request.registry, pid)].process)
            registry_new_thread(d->request.registry, process, pid);
    }
    adopt_main_thread(d, process, pid);
    struct process *entry = &d->catalog->processes.at[process];
    entry->cmdline = command.line ?: entry->cmdline;
    name_process(d, process, command.program, true);
    if (!entry->parent && parent != process)
        entry->parent = parent;
}

static void decode_tree_thread(struct perfetto_decoder *d, struct text message) {
    INDEX_FIELDS(d, fields, message, TREE_THREAD_TGID);
    uint32_t thread = perfetto_thread(d, (int64_t)fields[TREE_THREAD_TGID].value,
                                      (int64_t)fields[TREE_THREAD_TID].value);
    perfetto_name_thread(d, thread, catalog_intern(d->catalog, fields[TREE_THREAD_NAME].bytes),
                         NAMED_BY_PROCESS_TREE, 0);
}

// A thread that has ended by then is in no process tree, though its creator may be.
static void adopt_strays(struct perfetto_decoder *d) {
    enum { MOST_TREES_MISSED = 64 };
    struct thread_registry *registry = d->request.registry;
    size_t kept = 0;
    vec_each (stray, &d->machine->strays) {
        const struct thread *thread = &d->catalog->threads.at[stray->thread];
        uint32_t home = d->catalog->threads.at[stray->creator].process;
        if (thread->process)
            continue;
        if (home)
            registry_adopt(registry, home, stray->thread);
        else if (++stray->trees_missed < MOST_TREES_MISSED)
            d->machine->strays.at[kept++] = *stray;
    }
    d->machine->strays.count = kept;
}

void perfetto_decode_process_tree(struct perfetto_decoder *d, struct text tree) {
    perfetto_note_namespaces(d->machine, tree, false);
    struct pb_field field;
    for (struct pb_in in = pb_over(tree, &d->is_malformed); pb_next(&in, &field);) {
        if (field.tag == PB_BYTES(TREE_PROCESSES))
            decode_tree_process(d, field.bytes);
        else if (field.tag == PB_BYTES(TREE_THREADS))
            decode_tree_thread(d, field.bytes);
    }
    adopt_strays(d);
}

// Sweeps.

static void forget_pids(struct machine *machine, const struct marks *marks) {
    enum { MOST_INNER_TIDS = 1 << 17 }; // up to which those stay that have only been foreseen
    registry_forget(machine->registry, marks);
    SCOPED(map_deinit) struct map pids = {0};
    map_each (process, &machine->registry->processes)
        map_put(&pids, process->a, 0, true);
    map_keep_if(listed, &machine->listed_pids, map_get(&pids, listed->a, 0));
    if (machine->outer_tids.count > MOST_INNER_TIDS)
        map_keep_if(tid, &machine->outer_tids,
                    tid->value == tid->a
                        ? map_get(&pids, tid->a, 0)
                        : registry_latest_thread(machine->registry, (int64_t)tid->value));
}

static void forget_strays(struct machine *machine, const struct marks *marks) {
    size_t kept = 0;
    vec_each (stray, &machine->strays)
        if (marks->threads[stray->thread] && marks->threads[stray->creator])
            machine->strays.at[kept++] = *stray;
    machine->strays.count = kept;
}

void perfetto_forget_tasks(struct perfetto_decoder *d, const struct marks *marks) {
    vec_each (machine, &d->machines) {
        forget_pids(*machine, marks);
        forget_strays(*machine, marks);
    }
    vec_each (is_claimed, &d->claimed_processes)
        *is_claimed &= marks->processes[is_claimed - d->claimed_processes.at];
    vec_each (known, &d->threads)
        if (!marks->threads[known - d->threads.at])
            *known = (struct known_thread){0};
}
