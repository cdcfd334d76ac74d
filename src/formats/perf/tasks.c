// Threads, processes and what they have mapped, as they are at the record in hand.
#include "formats/perf/decoder.h"

#define IDLE_NAME "swapper"

enum { KEPT_TASKS = 1 << 16 }; // by a sweep, of those that have not exited

static struct perf_process *start_process(struct perf_decoder *d, int32_t pid, uint32_t instance) {
    struct perf_process *process = *vec_add(&d->processes) = NEW(struct perf_process);
    process->id = registry_process(d->request.registry, pid, instance);
    process->instance = instance;
    process->pid = pid;
    map_put(&d->process_by_pid, pid, 0, (uintptr_t)process);
    return process;
}

static struct perf_process *find_process(struct perf_decoder *d, int32_t pid) {
    return (struct perf_process *)(uintptr_t)map_get(&d->process_by_pid, pid, 0)
               ?: start_process(d, pid, 0);
}

static void name_task(struct perf_decoder *d, struct perf_task *task, uint32_t name) {
    d->catalog->threads.at[task->thread].name = task->name = name;
}

static struct perf_task task_of_thread(struct perf_decoder *d, struct perf_process *process,
                                       uint32_t thread) {
    process->has_had_task = true;
    return (struct perf_task){process, thread, catalog_thread_track(d->catalog, thread)};
}

static NOINLINE struct perf_task *add_task(struct perf_decoder *d, int32_t pid, int32_t tid) {
    struct perf_process *process = find_process(d, pid);
    id_list *vacant = &d->vacant_tasks;
    size_t number = vacant->count ? vacant->at[--vacant->count] : d->tasks.count + 1;
    struct perf_task *task = vec_slot(&d->tasks, number - 1);
    *task = task_of_thread(d, process, registry_thread(d->request.registry, process->id, tid));
    map_put(&d->task_by_ids, pid, tid, number);
    return task;
}

struct perf_task *perf_task(struct perf_decoder *d, int32_t pid, int32_t tid) {
    uint64_t number = map_get(&d->task_by_ids, pid, tid);
    return likely(number) ? &d->tasks.at[number - 1] : add_task(d, pid, tid);
}

struct perf_task *perf_recorded_task(struct perf_decoder *d, int32_t pid, int32_t tid) {
    struct perf_task *task = perf_task(d, pid, tid);
    if (unlikely(!task->is_recorded))
        map_put(&d->recorded_by_tid, tid, 0, task - d->tasks.at + 1);
    task->is_recorded = true;
    return task;
}

// They all have the tid 0, but run at once.
struct perf_task *perf_idle_task(struct perf_decoder *d, int32_t cpu) {
    struct perf_task *task = vec_slot(&d->idle_tasks, (size_t)(cpu - NO_CPU));
    if (unlikely(!task->thread)) {
        struct perf_process *process = find_process(d, 0);
        *task =
            task_of_thread(d, process, registry_new_thread(d->request.registry, process->id, 0));
        name_task(d, task, catalog_intern(d->catalog, text_of(IDLE_NAME)));
    }
    return task;
}

void perf_take_comm(struct perf_decoder *d, const struct perf_record *record,
                    struct perf_cursor *c) {
    int32_t pid = (int32_t)perf_u32(c), tid = (int32_t)perf_u32(c);
    if (c->bytes.overrun)
        return;
    struct perf_task *task = perf_recorded_task(d, pid, tid);
    name_task(d, task, catalog_intern(d->catalog, perf_unpadded(perf_take_rest(c))));
    if (pid == tid)
        d->catalog->processes.at[task->process->id].name = task->name;
    if (record->misc & PERF_RECORD_MISC_COMM_EXEC) {
        task->has_exited = task->is_gone =
            false; // another thread may have taken the main one's tid
        address_space_deinit(&task->process->space);
        task->process->version = ++d->versions;
    }
}

// A number that is used again means another thread, and perhaps another process.
static void renew(struct perf_decoder *d, struct perf_task *task, int32_t pid, int32_t tid) {
    struct perf_process *process = find_process(d, pid);
    if (pid == tid) {
        address_space_deinit(&process->space);
        process = start_process(d, pid, process->instance + 1);
    }
    *task = task_of_thread(d, process, registry_new_thread(d->request.registry, process->id, tid));
}

void perf_take_fork(struct perf_decoder *d, const struct perf_record *record,
                    struct perf_cursor *c) {
    int32_t pid = (int32_t)perf_u32(c), parent_pid = (int32_t)perf_u32(c);
    int32_t tid = (int32_t)perf_u32(c), parent_tid = (int32_t)perf_u32(c);
    if (c->bytes.overrun)
        return;
    uint64_t known = map_get(&d->task_by_ids, parent_pid, parent_tid);
    struct perf_task parent = known ? d->tasks.at[known - 1] : (struct perf_task){0};
    if (perf_task(d, pid, tid)->has_exited)
        renew(d, perf_task(d, pid, tid), pid, tid);
    struct perf_task *child = perf_recorded_task(d, pid, tid);
    if (known)
        d->tasks.at[known - 1].last_child = child - d->tasks.at + 1;
    if (!child->name)
        name_task(d, child, parent.name);
    if (!known || pid == parent_pid)
        return;
    struct process *process = &d->catalog->processes.at[child->process->id];
    process->parent = parent.process->id;
    process->name = process->name ?: d->catalog->processes.at[parent.process->id].name;
    if (record->misc & PERF_RECORD_MISC_FORK_EXEC) // made up by perf, which lists its maps next
        return;
    address_space_copy(&child->process->space, &parent.process->space);
    child->process->version = parent.process->version;
}

void perf_take_exit(struct perf_decoder *d, int64_t ts, struct perf_cursor *c, struct batch *out) {
    int32_t pid = (int32_t)perf_u32(c);
    perf_u32(c); // its parent's
    int32_t tid = (int32_t)perf_u32(c);
    if (c->bytes.overrun)
        return;
    struct perf_task *task = perf_task(d, pid, tid);
    task->is_gone = false;
    task->has_exited = true; // it may still be sampled on its way out
    perf_see_exit(d, task, ts, out);
}

// Mappings.

// Gives the build id, or else sets `file`.
static struct text read_identity(const struct perf_record *record, struct perf_cursor *c,
                                 struct file_identity *file) {
    enum { RESERVED = 3 };
    struct text build_id = {0};
    if (record->type != PERF_RECORD_MMAP2)
        return build_id;
    if (record->misc & PERF_MISC_BUILD_ID_IN_MMAP) {
        size_t size = cursor_unsigned(&c->bytes, sizeof(uint8_t), false);
        perf_take(c, RESERVED);
        build_id = perf_take(c, PERF_MAX_BUILD_ID);
        build_id.size = MIN(build_id.size, size);
    } else {
        file->major = perf_u32(c);
        file->minor = perf_u32(c);
        file->inode = perf_u64(c);
        file->generation = perf_u64(c);
    }
    perf_take(c, 2 * sizeof(uint32_t)); // protection and flags
    return build_id;
}

// Processes that map a file alike share its mapping, and so its frames. 0 if there is no room.
static uint32_t find_mapping(struct perf_decoder *d, struct mapping mapping) {
    uint64_t place =
        hash_word(hash_word(hash_word(mapping.start) ^ mapping.end) ^ mapping.exact_offset);
    if (!mapping.build_id)
        place ^= hash_word(pack_pair(mapping.file.inode, mapping.file.generation));
    uint64_t file = pack_pair(mapping.name, mapping.build_id);
    uint32_t id = map_get(&d->mapping_by_content, file, place);
    if (!id) {
        id = catalog_add_mapping(d->catalog, mapping, d->request.source);
        map_put(&d->mapping_by_content, file, place, id);
    }
    return id;
}

// One that is lost still hides what was mapped there before.
static void add_mapping(struct perf_decoder *d, struct address_space *space,
                        struct mapping mapping) {
    uint32_t id = find_mapping(d, mapping);
    if (unlikely(!id)) {
        id = catalog_unknown_mapping(d->catalog);
        mapping.exact_offset = mapping.start;
    }
    address_space_map(space, &mapping, id);
}

void perf_take_mmap(struct perf_decoder *d, const struct perf_record *record, int64_t ts,
                    struct perf_cursor *c) {
    int32_t pid = (int32_t)perf_u32(c);
    perf_u32(c);
    uint64_t start = perf_u64(c), size = perf_u64(c), offset = perf_u64(c);
    struct file_identity file = {.mapped_at = ts};
    struct text build_id = read_identity(record, c, &file), path = perf_unpadded(perf_take_rest(c));
    if (c->bytes.overrun || record->misc & PERF_RECORD_MISC_MMAP_DATA)
        return;
    bool is_kernel = (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
    if (text_starts_with(path, KERNEL_MAPPING)) // and then a symbol, whose address is the offset
        path = text_of(KERNEL_MAPPING);
    // Code that is made at run time is described in a file of this name, if anywhere.
    SCOPED(free_string)
    char *jit = is_anonymous_mapping(path) ? format_string(JIT_MAPPING, pid) : NULL;
    struct mapping mapping = {
        .name = catalog_intern(d->catalog, jit ? text_of(jit) : path),
        .build_id = catalog_intern(d->catalog, build_id),
        .start = start,
        .end = start + MIN(size, UINT64_MAX - start),
        .exact_offset = is_kernel || jit ? start : offset, // their symbols go by address
        .start_offset = is_kernel ? offset : 0,
        .file = file,
    };
    mapping.build_id = mapping.build_id ?: map_get(&d->build_ids, mapping.name, 0);
    struct perf_process *process = is_kernel ? NULL : find_process(d, pid);
    add_mapping(d, is_kernel ? &d->kernel : &process->space, mapping);
    *(is_kernel ? &d->kernel_version : &process->version) = ++d->versions;
}

// Sweeps.

// A sample of a task that is on its way out may have the tid -1.
static bool has_left(const struct perf_decoder *d, const struct perf_task *task) {
    return task->has_exited || d->catalog->threads.at[task->thread].tid == -1;
}

static int64_t last_use_of(const struct perf_decoder *d, const struct perf_task *task) {
    return d->catalog->threads.at[task->thread].last_use;
}

// The record of an exit may be lost, and a task that is only seen to wake another has none.
static void mark_tasks(struct perf_decoder *d, struct marks *marks) {
    use_list uses = {0};
    vec_each (task, &d->tasks)
        if (task->thread && !has_left(d, task))
            *vec_add(&uses) = last_use_of(d, task);
    int64_t oldest = oldest_kept_use(&uses, KEPT_TASKS);
    vec_each (task, &d->tasks) {
        if (!task->thread)
            continue;
        marks->strings[task->name] = true;
        bool is_idle = !has_left(d, task) && last_use_of(d, task) < oldest;
        diagnostics_count(&d->catalog->diagnostics, &THREADS_FORGOTTEN, is_idle && !task->is_gone);
        if (has_left(d, task) ? !task->is_gone : !is_idle) {
            mark_thread(marks, task->thread);
            task->process->is_in_use = true;
        }
        task->is_gone = has_left(d, task) || is_idle;
    }
}

static void mark_space(const struct address_space *space, struct marks *marks) {
    vec_each (region, &space->regions)
        mark_mapping(marks, region->mapping);
}

static void mark_spaces(struct perf_decoder *d, struct marks *marks) {
    mark_space(&d->kernel, marks);
    vec_each (each, &d->processes) {
        struct perf_process *process = *each;
        if (!process->is_in_use && process->has_had_task) {
            address_space_deinit(&process->space);
            process->version = ++d->versions;
        }
        mark_space(&process->space, marks);
    }
}

void perf_tasks_mark(struct perf_decoder *d, struct marks *marks) {
    vec_each (process, &d->processes)
        (*process)->is_in_use = false;
    mark_tasks(d, marks);
    mark_spaces(d, marks);
    vec_each (task, &d->idle_tasks)
        mark_thread(marks, task->thread);
    // The latest with a pid outlasts the others, since the next one's instance follows its own.
    vec_each (process, &d->processes) {
        const struct perf_process *latest = find_process(d, (*process)->pid);
        if (latest != *process || !latest->has_had_task)
            mark_process(marks, latest->id);
    }
}

static void forget_processes(struct perf_decoder *d, const struct marks *marks) {
    size_t kept = 0;
    vec_each (each, &d->processes) {
        struct perf_process *process = *each;
        if (marks->processes[process->id]) {
            d->processes.at[kept++] = process;
            continue;
        }
        if (map_get(&d->process_by_pid, process->pid, 0) == (uintptr_t)process)
            map_put(&d->process_by_pid, process->pid, 0, 0);
        address_space_deinit(&process->space);
        free(process);
    }
    d->processes.count = kept;
}

void perf_tasks_forget(struct perf_decoder *d, const struct marks *marks) {
    bool *is_kept = allocate_zeroed(d->tasks.count + 1); // by number
    d->vacant_tasks.count = 0;
    for (size_t number = d->tasks.count; number > 0; number--) {
        struct perf_task *task = &d->tasks.at[number - 1];
        is_kept[number] = task->thread && marks->threads[task->thread];
        if (is_kept[number])
            continue;
        *task = (struct perf_task){0};
        *vec_add(&d->vacant_tasks) = number;
    }
    vec_each (task, &d->tasks)
        task->last_child = is_kept[task->last_child] ? task->last_child : 0;
    map_keep_marked(&d->task_by_ids, is_kept);
    map_keep_marked(&d->recorded_by_tid, is_kept);
    map_keep_marked(&d->scheduling.task_by_kernel_tid, is_kept);
    free(is_kept);
    map_keep_marked(&d->mapping_by_content, marks->mappings);
    map_keep_if(counter, &d->counter_values, marks->threads[counter->b]);
    forget_processes(d, marks);
}

void perf_tasks_deinit(struct perf_decoder *d) {
    vec_each (process, &d->processes) {
        address_space_deinit(&(*process)->space);
        free(*process);
    }
    vec_deinit(&d->processes);
    vec_deinit(&d->tasks);
    vec_deinit(&d->vacant_tasks);
    vec_deinit(&d->idle_tasks);
    address_space_deinit(&d->kernel);
    map_deinit(&d->task_by_ids);
    map_deinit(&d->recorded_by_tid);
    map_deinit(&d->process_by_pid);
    map_deinit(&d->mapping_by_content);
}
