#include "model/thread_registry.h"

#include "model/sweep.h"

static int64_t outer_id(const struct thread_registry *registry, int64_t id) {
    return registry->outer_ids ? (int64_t)map_get(registry->outer_ids, id, TO_OUTER) ?: id : id;
}

int64_t registry_own_pid(const struct thread_registry *registry, int64_t pid) {
    return registry->outer_ids ? (int64_t)map_get(registry->outer_ids, pid, TO_OWN) ?: pid : pid;
}

static uint32_t new_process(struct thread_registry *registry, int64_t pid) {
    struct process process = {pid, .source = registry->source, .machine = registry->machine};
    return catalog_put(registry->catalog, processes, process);
}

static uint32_t join_run(struct thread_registry *registry, int64_t pid, uint32_t instance) {
    struct run_registry *run = registry->run;
    uint32_t first = map_get(&run->processes, pid, instance), process = first;
    if (!first || (!registry->is_profile && map_get(&run->claimed, first, 0)))
        process = new_process(registry, pid);
    if (!first)
        map_put(&run->processes, pid, instance, process);
    if (!registry->is_profile)
        map_put(&run->claimed, process, 0, true);
    return process;
}

static struct map *threads_of(struct thread_registry *registry) {
    return registry->run ? &registry->run->threads : &registry->threads;
}

uint32_t registry_process(struct thread_registry *registry, int64_t pid, uint32_t instance) {
    pid = outer_id(registry, pid);
    uint32_t process = map_get(&registry->processes, pid, instance);
    if (!process) {
        process = registry->run ? join_run(registry, pid, instance) : new_process(registry, pid);
        map_put(&registry->processes, pid, instance, process);
        *vec_add(&registry->own_processes) = process;
    }
    registry->catalog->processes.at[process].last_use = ++registry->catalog->live.uses;
    return process;
}

uint32_t registry_present_process(struct thread_registry *registry, int64_t pid) {
    return registry_process(registry, pid,
                            map_get(&registry->instances, outer_id(registry, pid), 0));
}

void registry_reuse_pid(struct thread_registry *registry, int64_t pid) {
    pid = outer_id(registry, pid);
    uint64_t instance = map_get(&registry->instances, pid, 0);
    if (map_get(&registry->processes, pid, instance))
        map_put(&registry->instances, pid, 0, instance + 1);
}

uint32_t registry_reuse_tid(struct thread_registry *registry, int64_t tid) {
    uint32_t process = registry->catalog->threads.at[registry_latest_thread(registry, tid)].process;
    int64_t pid = outer_id(registry, tid);
    if (process &&
        process == map_get(&registry->processes, pid, map_get(&registry->instances, pid, 0)))
        registry_reuse_pid(registry, tid);
    return registry_new_thread(registry, 0, tid);
}

static uint32_t enlist(struct thread_registry *registry, uint32_t process, uint32_t thread) {
    struct thread *entry = &registry->catalog->threads.at[thread];
    entry->process = process;
    entry->last_use = ++registry->catalog->live.uses;
    if (process)
        map_put(threads_of(registry), entry->tid, process, thread);
    map_put(&registry->latest_with_tid, entry->tid, 0, thread);
    return thread;
}

uint32_t registry_new_thread(struct thread_registry *registry, uint32_t process, int64_t tid) {
    struct thread thread = {outer_id(registry, tid), .source = registry->source,
                            .machine = registry->machine};
    return enlist(registry, process, catalog_put(registry->catalog, threads, thread));
}

void registry_adopt(struct thread_registry *registry, uint32_t process, uint32_t thread) {
    struct thread *entry = &registry->catalog->threads.at[thread];
    entry->process = process;
    if (map_get(&registry->latest_with_tid, entry->tid, 0) == thread)
        enlist(registry, process, thread);
}

uint32_t registry_latest_thread(const struct thread_registry *registry, int64_t tid) {
    return map_get(&registry->latest_with_tid, outer_id(registry, tid), 0);
}

uint32_t registry_find_thread(struct thread_registry *registry, uint32_t process, int64_t tid) {
    return map_get(threads_of(registry), outer_id(registry, tid), process);
}

uint32_t registry_thread(struct thread_registry *registry, uint32_t process, int64_t tid) {
    uint32_t thread = registry_find_thread(registry, process, tid);
    if (thread && registry->run &&
        !registry_latest_thread(registry, tid)) // another input had it first
        return enlist(registry, process, thread);
    if (thread)
        return thread;
    thread = registry_thread_by_tid(registry, tid);
    return registry->catalog->threads.at[thread].process
               ? registry_new_thread(registry, process, tid)
               : enlist(registry, process, thread);
}

uint32_t registry_thread_by_tid(struct thread_registry *registry, int64_t tid) {
    uint32_t thread = registry_latest_thread(registry, tid);
    return thread ? thread : registry_new_thread(registry, 0, tid);
}

uint32_t registry_cpu_track(struct thread_registry *registry, uint32_t cpu) {
    uint32_t track = map_get(&registry->cpus, cpu, 0);
    if (!track) {
        SCOPED(free_string) char *name = format_string("CPU %u", cpu);
        struct track added = {TRACK_CPU, catalog_intern(registry->catalog, text_of(name)),
                              .source = registry->source};
        track = catalog_put(registry->catalog, tracks, added);
        map_put(&registry->cpus, cpu, 0, track);
    }
    return track;
}

uint32_t registry_track(struct thread_registry *registry, enum track_kind kind, uint32_t name,
                        uint32_t process, uint64_t instance) {
    uint64_t group = map_get(&registry->track_groups, pack_pair(name, process), kind);
    if (!group)
        map_put(&registry->track_groups, pack_pair(name, process), kind,
                group = ++registry->group_count);
    uint32_t track = map_get(&registry->tracks, group, instance);
    if (!track) {
        // The chain of inputs gives a source only to those that are added at the end.
        uint32_t source = registry->catalog->live.is_swept ? registry->source : 0;
        struct track added = {kind,
                              name,
                              .process = process,
                              .source = source,
                              .machine = registry->machine,
                              .instance = instance};
        track = catalog_put(registry->catalog, tracks, added);
        map_put(&registry->tracks, group, instance, track);
    }
    return track;
}

void registry_mark(const struct thread_registry *registry, struct marks *marks) {
    map_each (cpu, &registry->cpus)
        mark_track(marks, cpu->value);
}

static void mark_latest_threads(const struct thread_registry *registry, bool exited, size_t most,
                                struct marks *marks) {
    const struct thread *threads = registry->catalog->threads.at;
    use_list uses = {0};
    map_each (each, &registry->latest_with_tid)
        if (threads[each->value].has_exited == exited)
            *vec_add(&uses) = threads[each->value].last_use;
    int64_t oldest = oldest_kept_use(&uses, most);
    map_each (each, &registry->latest_with_tid)
        if (threads[each->value].has_exited == exited && threads[each->value].last_use >= oldest)
            mark_thread(marks, each->value);
}

void registry_mark_latest(struct thread_registry *registry, struct marks *marks) {
    registry->keeps_latest = true;
    mark_latest_threads(registry, false, KEPT_THREADS, marks);
    mark_latest_threads(registry, true, KEPT_EXITED_THREADS, marks);
    const struct process *processes = registry->catalog->processes.at;
    use_list uses = {0};
    vec_each (id, &registry->own_processes)
        *vec_add(&uses) = processes[*id].last_use;
    int64_t oldest = oldest_kept_use(&uses, KEPT_THREADS);
    vec_each (id, &registry->own_processes)
        if (processes[*id].last_use >= oldest)
            mark_process(marks, *id);
}

static void count_forgotten(const struct thread_registry *registry, const struct marks *marks) {
    uint64_t count = 0;
    map_each (each, &registry->latest_with_tid)
        count +=
            !marks->threads[each->value] && !marks->catalog->threads.at[each->value].has_exited;
    diagnostics_count(&registry->catalog->diagnostics, &THREADS_FORGOTTEN, count);
}

// While an earlier process with a pid is kept, the count tells the later ones from it.
static void forget_instances(struct thread_registry *registry) {
    SCOPED(map_deinit) struct map pids = {0};
    map_each (process, &registry->processes)
        map_put(&pids, process->a, 0, true);
    map_keep_if(count, &registry->instances, map_get(&pids, count->a, 0));
}

void registry_forget(struct thread_registry *registry, const struct marks *marks) {
    if (registry->keeps_latest)
        count_forgotten(registry, marks);
    map_keep_marked(&registry->processes, marks->processes);
    forget_instances(registry);
    map_keep_marked(&registry->threads, marks->threads);
    map_keep_marked(&registry->latest_with_tid, marks->threads);
    map_keep_marked(&registry->tracks, marks->tracks);
    map_keep_if(group, &registry->track_groups,
                marks->strings[group->a >> 32] && marks->processes[(uint32_t)group->a]);
    vec_keep_if(process, &registry->own_processes, marks->processes[*process]);
}

void run_registry_forget(struct run_registry *run, const struct marks *marks) {
    map_keep_marked(&run->processes, marks->processes);
    map_keep_marked(&run->threads, marks->threads);
    map_keep_if(claim, &run->claimed, marks->processes[claim->a]);
}

static void mark(void *registry, struct marks *marks) {
    registry_mark(registry, marks);
}

static void forget(void *registry, const struct marks *marks) {
    registry_forget(registry, marks);
}

struct keeper registry_keeper(struct thread_registry *registry) {
    return (struct keeper){registry, mark, forget};
}

struct thread_registry *registry_outlive_reader(struct thread_registry *registry) {
    struct thread_registry *heir = NEW(struct thread_registry);
    *heir = *registry;
    heir->run = NULL;
    heir->outer_ids = NULL;
    heir->keeps_latest = false;
    *registry = (struct thread_registry){heir->catalog};
    catalog_add_keeper(heir->catalog, registry_keeper(heir));
    return heir;
}

void registries_free(struct catalog *catalog) {
    vec_each (source, &catalog->sources) {
        if (!source->registry)
            continue;
        catalog_remove_keeper(catalog, source->registry);
        registry_deinit(source->registry);
        free(source->registry);
        source->registry = NULL;
    }
}

void registry_deinit(struct thread_registry *registry) {
    vec_deinit(&registry->own_processes);
    map_deinit(&registry->track_groups);
    map_deinit(&registry->tracks);
    map_deinit(&registry->processes);
    map_deinit(&registry->instances);
    map_deinit(&registry->threads);
    map_deinit(&registry->latest_with_tid);
    map_deinit(&registry->cpus);
}

void run_registry_deinit(struct run_registry *run) {
    map_deinit(&run->processes);
    map_deinit(&run->threads);
    map_deinit(&run->claimed);
}
