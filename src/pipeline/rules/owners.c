#include "pipeline/rules/owners.h"

static struct host *find_host(struct owners *o, uint32_t source_id) {
    const struct source *source = &o->planner->catalog->sources.at[source_id];
    uint32_t name = source->registry ? 0 : source->host;
    vec_each (host, &o->hosts)
        if (name && (*host)->name == name)
            return *host;
    struct host *host = *vec_add(&o->hosts) = NEW(struct host);
    host->name = name;
    host->own_registry = (struct thread_registry){o->planner->catalog, .source = source_id};
    host->registry = source->registry ?: &host->own_registry;
    return host;
}

struct host *owners_host(struct owners *o, uint32_t source) {
    struct host **host = vec_slot(&o->by_source, source);
    if (unlikely(!*host))
        *host = find_host(o, source);
    return *host;
}

static NOINLINE uint32_t find_thread(struct owners *o, uint32_t source_id, int64_t pid,
                                     int64_t tid) {
    struct catalog *catalog = o->planner->catalog;
    const struct source *source = &catalog->sources.at[source_id];
    struct thread_registry *registry = owners_host(o, source_id)->registry;
    if (pid == NO_PID && !source->has_pid)
        return registry_thread_by_tid(registry, tid);
    uint32_t process = registry_process(registry, pid == NO_PID ? source->pid : pid, 0);
    if (source->program)
        catalog->processes.at[process].name = source->program;
    return registry_thread(registry, process, tid);
}

// A process that has no other name has that of its main thread.
static void name_thread(struct catalog *catalog, uint32_t id, struct text name) {
    struct thread *thread = &catalog->threads.at[id];
    struct process *process = &catalog->processes.at[thread->process];
    if (name.size == 0 || text_equal(catalog_text(catalog, thread->name), name))
        return;
    bool names_process = thread->process && process->pid == thread->tid &&
                         (!process->name || process->name == thread->name);
    thread->name = catalog_intern(catalog, name);
    if (names_process)
        process->name = thread->name;
}

uint32_t owners_named_thread(struct owners *o, const binding *attributes, const struct event *raw) {
    struct planner *planner = o->planner;
    int64_t pid = NO_PID;
    bool has_pid = planner_integer(planner, &attributes[ATTR_PID], &pid);
    int64_t tid = pid;
    if (!planner_integer(planner, &attributes[ATTR_TID], &tid) && !has_pid)
        return 0;
    struct last_owner *last = vec_slot(&o->last, raw->track);
    if (!last->thread || last->tid != tid || last->pid != pid)
        *last = (struct last_owner){
            pid, tid, find_thread(o, planner->catalog->classes.at[raw->class].source, pid, tid)};
    if (attributes[ATTR_THREAD_NAME].count)
        name_thread(planner->catalog, last->thread,
                    planner_text(planner, &attributes[ATTR_THREAD_NAME]));
    uint32_t process = planner->catalog->threads.at[last->thread].process;
    if (attributes[ATTR_PROCESS_NAME].count && process)
        planner->catalog->processes.at[process].name =
            catalog_intern(planner->catalog, planner_text(planner, &attributes[ATTR_PROCESS_NAME]));
    return last->thread;
}

void owners_place(struct owners *o, const struct plan *plan, struct event *raw) {
    int64_t cpu;
    if (planner_integer(o->planner, &plan->own[ATTR_TIME], &raw->ts))
        raw->flags &= ~EVENT_TIMELESS;
    if (planner_integer(o->planner, &plan->own[ATTR_CPU], &cpu) && cpu >= 0 && cpu < MAX_CPUS)
        raw->cpu = (int32_t)cpu;
    uint32_t thread = owners_named_thread(o, plan->own, raw);
    if (thread)
        raw->thread = thread;
    if (!raw->thread)
        raw->thread =
            *vec_slot(&owners_host(o, o->planner->catalog->classes.at[raw->class].source)->running,
                      (size_t)MAX(raw->cpu, 0));
}

uint32_t owners_track(struct owners *o, struct track like, const struct event *raw) {
    struct catalog *catalog = o->planner->catalog;
    like.source = owners_host(o, catalog->classes.at[raw->class].source)->own_registry.source;
    uint64_t owner = pack_pair(like.source, like.process);
    uint32_t track = map_get(&o->tracks, pack_pair(like.name, like.kind), owner);
    if (!track) {
        map_put(&o->tracks, pack_pair(like.name, like.kind), owner, track = catalog->tracks.count);
        *vec_add(&catalog->tracks) = like;
    }
    return track;
}

void owners_add_counter(struct owners *o, const struct event *raw, uint32_t class,
                        const struct detail *number, struct batch *out) {
    const struct catalog *catalog = o->planner->catalog;
    enum value_type type = catalog->fields.at[number->field].type;
    uint32_t process = catalog->threads.at[raw->thread].process;
    struct event *counter = batch_borrow(out, raw);
    counter->kind = EVENT_COUNTER;
    counter->details_size = 0;
    counter->class = class;
    counter->track = owners_track(
        o, (struct track){TRACK_COUNTER, catalog->classes.at[class].name, .process = process}, raw);
    counter->value = type == TYPE_REAL  ? number->data->real
                     : type == TYPE_INT ? (double)number->data->integer
                                        : (double)number->data->natural;
}

void owners_deinit(struct owners *o) {
    vec_each (host, &o->hosts) {
        registry_deinit(&(*host)->own_registry);
        vec_deinit(&(*host)->running);
        free(*host);
    }
    vec_deinit(&o->hosts);
    vec_deinit(&o->by_source);
    vec_deinit(&o->last);
    map_deinit(&o->tracks);
}
