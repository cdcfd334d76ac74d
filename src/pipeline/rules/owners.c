#include "pipeline/rules/owners.h"

#include <limits.h>

#define PROC_PID_INIT_INO 0xEFFFFFFC // Linux's number for its first pid namespace

struct host *owners_find_host(struct owners *o, uint32_t source_id) {
    const struct source *source = &o->planner->catalog->sources.at[source_id];
    uint32_t name = source->registry ? 0 : source->host;
    vec_each (host, &o->hosts)
        if (name && (*host)->name == name)
            return *host;
    struct host *host = *vec_add(&o->hosts) = NEW(struct host);
    host->name = name;
    host->own_registry = (struct thread_registry){o->planner->catalog, .source = source_id};
    return host;
}

// Threads.

// 0 if neither the event nor its source has a pid.
static uint32_t find_process(struct owners *o, uint32_t source_id, int64_t pid) {
    struct catalog *catalog = o->planner->catalog;
    const struct source *source = &catalog->sources.at[source_id];
    if (pid == NO_PID && !source->has_pid)
        return 0;
    uint32_t process =
        registry_present_process(owners_registry(o, source_id), pid == NO_PID ? source->pid : pid);
    if (source->program)
        catalog->processes.at[process].name = source->program;
    return process;
}

uint32_t owners_process(struct owners *o, const struct event *raw, int64_t pid) {
    return find_process(o, owners_source(o, raw), pid);
}

static uint32_t note_naming(struct owners *o, uint32_t thread) {
    owners_life(o, thread)->last_named = ++o->namings;
    return thread;
}

static NOINLINE uint32_t find_thread(struct owners *o, uint32_t source, int64_t pid, int64_t tid) {
    struct thread_registry *registry = owners_registry(o, source);
    uint32_t process = find_process(o, source, pid);
    return note_naming(o, process ? registry_thread(registry, process, tid)
                                  : registry_thread_by_tid(registry, tid));
}

uint32_t owners_thread(struct owners *o, const struct event *raw, int64_t pid, int64_t tid) {
    struct stream_state *last = vec_slot(&o->streams, raw->track);
    if (!last->thread || last->tid != tid || last->pid != pid) {
        last->thread = find_thread(o, owners_source(o, raw), pid, tid);
        last->pid = pid;
        last->tid = tid;
    }
    return last->thread;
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

static uint32_t give_names(struct values *values, const binding *attributes, uint32_t thread) {
    struct catalog *catalog = values->catalog;
    if (attributes[ATTR_THREAD_NAME].count)
        name_thread(catalog, thread, value_text(values, &attributes[ATTR_THREAD_NAME]));
    uint32_t process = catalog->threads.at[thread].process;
    if (attributes[ATTR_PROCESS_NAME].count && process)
        catalog->processes.at[process].name = value_string(values, &attributes[ATTR_PROCESS_NAME]);
    return thread;
}

uint32_t owners_named_thread(struct owners *o, const binding *attributes, const struct event *raw) {
    struct values *values = &o->planner->values;
    int64_t pid = NO_PID;
    bool has_pid = value_integer(values, &attributes[ATTR_PID], &pid);
    int64_t tid = pid;
    if (!value_integer(values, &attributes[ATTR_TID], &tid) && !has_pid)
        return 0;
    return give_names(values, attributes, owners_thread(o, raw, pid, tid));
}

static struct thread_registry *container_of(struct host *host, int64_t pid_namespace) {
    size_t number = map_get(&host->container_numbers, pid_namespace, 0);
    if (!number) {
        *vec_add(&host->containers) = (struct thread_registry){host->own_registry.catalog,
                                                               .source = host->own_registry.source};
        map_put(&host->container_numbers, pid_namespace, 0, number = host->containers.count);
    }
    return &host->containers.at[number - 1];
}

// The event's own thread, if its numbers are not those of the host; or else 0.
static NOINLINE uint32_t contained_thread(struct owners *o, const struct plan *plan,
                                          const struct event *raw) {
    struct values *values = &o->planner->values;
    int64_t pid_namespace, pid, tid;
    if (!value_integer(values, &plan->pid_namespace, &pid_namespace) || !pid_namespace ||
        pid_namespace == PROC_PID_INIT_INO || !value_integer(values, &plan->own[ATTR_TID], &tid))
        return 0;
    struct thread_registry *registry =
        container_of(owners_host(o, owners_source(o, raw)), pid_namespace);
    uint32_t thread = value_integer(values, &plan->own[ATTR_PID], &pid)
                          ? registry_thread(registry, registry_process(registry, pid, 0), tid)
                          : registry_thread_by_tid(registry, tid);
    return give_names(values, plan->own, note_naming(o, thread));
}

static NOINLINE void reuse_tid(struct owners *o, const struct event *raw, int64_t pid,
                               int64_t tid) {
    struct thread_registry *registry = owners_registry(o, owners_source(o, raw));
    if (pid == tid)
        registry_reuse_pid(registry, pid);
    uint32_t thread = registry_reuse_tid(registry, tid);
    uint32_t process = find_process(o, owners_source(o, raw), pid);
    if (process)
        registry_adopt(registry, process, thread);
    vec_each (stream, &o->streams)
        stream->thread = 0;
}

// A thread that was only named, as by another trace of the host, is the one that starts now.
void owners_new_thread(struct owners *o, const binding *attributes, const struct event *raw) {
    int64_t pid = NO_PID, tid;
    if (!value_integer(&o->planner->values, &attributes[ATTR_TID], &tid))
        return;
    value_integer(&o->planner->values, &attributes[ATTR_PID], &pid);
    struct thread_registry *registry = owners_registry(o, owners_source(o, raw));
    if (owners_life(o, registry_latest_thread(registry, tid))->stage != LIFE_UNKNOWN)
        reuse_tid(o, raw, pid, tid);
    uint32_t thread = owners_named_thread(o, attributes, raw);
    owners_life(o, thread)->stage = LIFE_BEGUN;
}

uint32_t owners_living_thread(struct owners *o, const binding *attributes, const struct event *raw,
                              int64_t tid) {
    int64_t pid = NO_PID;
    value_integer(&o->planner->values, &attributes[ATTR_PID], &pid);
    uint32_t thread = owners_thread(o, raw, pid, tid);
    if (unlikely(owners_life(o, thread)->stage == LIFE_OVER) &&
        !o->planner->catalog->sources.at[owners_source(o, raw)].knows_threads) {
        reuse_tid(o, raw, pid, tid);
        thread = owners_thread(o, raw, pid, tid);
    }
    return give_names(&o->planner->values, attributes, thread);
}

// CPUs.

int32_t owners_cpu_number(struct owners *o, const struct event *raw) {
    int32_t cpu = owners_host(o, owners_source(o, raw))->has_one_cpu ? 0 : raw->cpu;
    if (cpu == NO_CPU && !vec_slot(&o->streams, raw->track)->has_several_cpus)
        cpu = o->streams.at[raw->track].cpu;
    return cpu;
}

struct cpu_state *owners_cpu(struct owners *o, const struct event *raw) {
    size_t place = (size_t)(owners_cpu_number(o, raw) - NO_CPU);
    return vec_slot(&owners_host(o, owners_source(o, raw))->cpus, place);
}

static void leave_handlers(struct owners *o, struct cpu_state *cpu) {
    o->cpus_in_handlers -= cpu->handlers.depth > 0;
    cpu->handlers.depth = 0;
}

// What follows a switch is a thread's, even if a handler's end is missing.
struct cpu_state *owners_switched_cpu(struct owners *o, struct event *raw) {
    struct stream_state *stream = vec_slot(&o->streams, raw->track);
    if (raw->cpu != NO_CPU) {
        stream->has_several_cpus |= stream->has_switches && stream->cpu != raw->cpu;
        stream->has_switches = true;
        stream->cpu = raw->cpu;
    }
    struct host *host = owners_host(o, owners_source(o, raw));
    host->has_switches = true;
    host->has_one_cpu = !stream->has_switches;
    raw->cpu = stream->cpu;
    struct cpu_state *cpu = owners_cpu(o, raw);
    cpu->switch_stream = raw->track;
    leave_handlers(o, cpu);
    return cpu;
}

uint32_t owners_handler_track(struct owners *o, const struct event *raw) {
    if (likely(!o->cpus_in_handlers))
        return 0;
    const struct cpu_state *cpu = owners_cpu(o, raw);
    return cpu->handlers.depth && cpu->handlers.source == owners_source(o, raw)
               ? cpu->handlers.track
               : 0;
}

void owners_follow_handler(struct owners *o, const struct event *raw, const struct event *edge) {
    struct cpu_state *cpu = owners_cpu(o, raw);
    if (edge->kind == EVENT_BEGIN) {
        o->cpus_in_handlers += cpu->handlers.depth++ == 0;
        cpu->handlers.track = edge->track;
        cpu->handlers.stream = raw->track;
        cpu->handlers.source = owners_source(o, raw);
    } else if (cpu->handlers.depth) {
        o->cpus_in_handlers -= --cpu->handlers.depth == 0;
    }
}

// A loss is of the event's stream; or if `lossy` is given, of that CPU.
static NOINLINE void forget_cpus(struct owners *o, const struct event *raw,
                                 const struct cpu_state *lossy) {
    struct host *host = owners_host(o, owners_source(o, raw));
    vec_each (cpu, &host->cpus) {
        if (lossy ? cpu == lossy : cpu->handlers.stream == raw->track)
            leave_handlers(o, cpu);
        if (lossy ? cpu != lossy : cpu->switch_stream != raw->track)
            continue;
        cpu->needs_cut = cpu->switch_stream || (lossy && host->has_switches && raw->cpu != NO_CPU);
        cpu->is_known = false;
        cpu->running = 0;
    }
}

// Gives the time of the last event of the stream, or of the CPU if the source has no streams.
static int64_t arrive(struct owners *o, const struct event *raw) {
    struct cpu_state *cpu =
        o->planner->catalog->sources.at[owners_source(o, raw)].registry ? owners_cpu(o, raw) : NULL;
    struct stream_state *stream = vec_slot(&o->streams, raw->track);
    int64_t before = cpu ? cpu->last_ts ?: raw->ts : stream->is_seen ? stream->last_ts : raw->ts;
    *(cpu ? &cpu->last_ts : &stream->last_ts) = raw->ts;
    stream->is_seen = true;
    if (unlikely(raw->flags & EVENT_FOLLOWS_GAP))
        forget_cpus(o, raw, cpu);
    return before;
}

struct gap owners_gap(const struct owners *o, const struct event *raw, int64_t since) {
    const struct catalog *catalog = o->planner->catalog;
    uint32_t source = owners_source(o, raw);
    if (!catalog->sources.at[source].registry)
        return (struct gap){raw->track, source, raw->cpu != NO_CPU, since, raw->ts};
    uint32_t machine = catalog->threads.at[raw->thread].machine;
    return (struct gap){0, source, true, since, raw->ts, raw->cpu, machine};
}

uint32_t owners_implied_thread(struct owners *o, const struct event *raw) {
    arrive(o, raw);
    return raw->thread ?: owners_cpu(o, raw)->running;
}

int64_t owners_place(struct owners *o, const struct plan *plan, struct event *raw) {
    int64_t cpu;
    if (value_integer(&o->planner->values, &plan->own[ATTR_TIME], &raw->ts))
        raw->flags &= ~EVENT_TIMELESS;
    if (value_integer(&o->planner->values, &plan->own[ATTR_CPU], &cpu) && cpu >= 0 &&
        cpu < MAX_CPUS)
        raw->cpu = (int32_t)cpu;
    int64_t before = arrive(o, raw);
    uint32_t thread = unlikely(plan->pid_namespace.count) ? contained_thread(o, plan, raw) : 0;
    thread = thread ?: owners_named_thread(o, plan->own, raw);
    raw->thread = thread ?: raw->thread ?: owners_cpu(o, raw)->running;
    return before;
}

// Tracks.

uint32_t owners_track(struct owners *o, struct track like, const struct event *raw) {
    struct catalog *catalog = o->planner->catalog;
    like.source = owners_host(o, owners_source(o, raw))->own_registry.source;
    uint64_t owner = pack_pair(like.source, like.process);
    uint64_t what = pack_pair(like.name, like.instance << CHAR_BIT | like.kind);
    uint32_t track = map_get(&o->tracks, what, owner);
    if (!track) {
        like.machine = catalog->threads.at[raw->thread].machine;
        track = catalog_put(catalog, tracks, like);
        map_put(&o->tracks, what, owner, track);
    }
    return track;
}

static uint32_t name_with_cpu(struct owners *o, uint32_t name, int32_t cpu) {
    struct catalog *catalog = o->planner->catalog;
    uint32_t numbered = map_get(&o->names_with_cpus, name, cpu);
    if (!numbered) {
        SCOPED(free_string)
        char *text = format_string("%s on CPU %d", catalog_text(catalog, name).at, cpu);
        numbered = catalog_intern(catalog, text_of(text));
        map_put(&o->names_with_cpus, name, cpu, numbered);
    }
    return numbered;
}

uint32_t owners_track_of_handlers(struct owners *o, uint32_t name, const struct event *raw) {
    struct catalog *catalog = o->planner->catalog;
    struct track like = {TRACK_SPANS, name};
    if (catalog->sources.at[owners_source(o, raw)].registry && raw->cpu != NO_CPU)
        like = (struct track){TRACK_SPANS, name_with_cpu(o, name, raw->cpu), .is_of_cpu = true,
                              .instance = raw->cpu};
    uint32_t track = owners_track(o, like, raw);
    catalog->tracks.at[track].is_for_handlers = true;
    return track;
}

void owners_add_counter(struct owners *o, const struct event *raw, uint32_t class, int32_t cpu,
                        const struct detail *number, struct batch *out) {
    const struct catalog *catalog = o->planner->catalog;
    enum value_type type = catalog->fields.at[number->field].type;
    struct track like = {TRACK_COUNTER, catalog->classes.at[class].name,
                         .is_of_cpu = cpu != NO_CPU};
    if (like.is_of_cpu)
        like.instance = cpu;
    else
        like.process = catalog->threads.at[raw->thread].process;
    struct event *counter = batch_borrow(out, raw);
    counter->kind = EVENT_COUNTER;
    counter->subtype = 0;
    counter->details_size = 0;
    counter->class = class;
    counter->track = owners_track(o, like, raw);
    counter->thread = like.is_of_cpu ? 0 : raw->thread;
    counter->value = type == TYPE_REAL  ? number->data->real
                     : type == TYPE_INT ? (double)number->data->integer
                                        : (double)number->data->natural;
}

// Sweeps.

static bool is_among(const struct life *life, bool exited) {
    return life->last_named && (life->stage == LIFE_OVER) == exited;
}

static void mark_latest(const struct owners *o, bool exited, size_t most, struct marks *marks) {
    use_list namings = {0};
    vec_each (life, &o->lives)
        if (is_among(life, exited))
            *vec_add(&namings) = (int64_t)life->last_named;
    uint64_t oldest = oldest_kept_use(&namings, most);
    vec_each (life, &o->lives)
        if (is_among(life, exited) && life->last_named >= oldest)
            mark_thread(marks, life - o->lives.at);
}

// It may have gone on for long without being looked up.
static void mark_current(struct owners *o, uint32_t thread, struct marks *marks) {
    if (thread)
        mark_thread(marks, note_naming(o, thread));
}

static void mark_host(struct owners *o, const struct host *host, struct marks *marks) {
    registry_mark(&host->own_registry, marks);
    vec_each (cpu, &host->cpus) {
        mark_current(o, cpu->running, marks);
        mark_track(marks, cpu->handlers.track);
    }
}

void owners_mark(struct owners *o, struct marks *marks) {
    vec_each (host, &o->hosts)
        mark_host(o, *host, marks);
    vec_each (stream, &o->streams) {
        uint32_t track = stream - o->streams.at;
        if (!stream->is_seen || marks->catalog->tracks.at[track].thread) // perf's are threads' own
            continue;
        mark_track(marks, track);
        mark_current(o, stream->thread, marks);
    }
    map_each (each, &o->tracks) {
        const struct track *track = &marks->catalog->tracks.at[each->value];
        if (track->kind == TRACK_KEYS && !track->name && !track->process)
            mark_track(marks, each->value);
    }
    mark_latest(o, false, KEPT_THREADS, marks);
    mark_latest(o, true, KEPT_EXITED_THREADS, marks);
}

static void forget_containers(struct host *host, const struct marks *marks) {
    struct host kept = {.own_registry = host->own_registry};
    map_each (number, &host->container_numbers) {
        struct thread_registry *container = &host->containers.at[number->value - 1];
        registry_forget(container, marks);
        if (container->processes.count || container->latest_with_tid.count)
            *container_of(&kept, (int64_t)number->a) = *container;
        else
            registry_deinit(container);
    }
    vec_deinit(&host->containers);
    map_deinit(&host->container_numbers);
    host->containers = kept.containers;
    host->container_numbers = kept.container_numbers;
}

void owners_forget(struct owners *o, const struct marks *marks) {
    vec_each (host, &o->hosts) {
        registry_forget(&(*host)->own_registry, marks);
        forget_containers(*host, marks);
    }
    map_keep_marked(&o->tracks, marks->tracks);
    map_deinit(&o->names_with_cpus);
    vec_each (stream, &o->streams) {
        if (!marks->tracks[stream - o->streams.at])
            *stream = (struct stream_state){0};
        else if (!marks->threads[stream->thread])
            stream->thread = 0;
    }
    uint64_t forgotten = 0;
    vec_each (life, &o->lives) {
        if (marks->threads[life - o->lives.at])
            continue;
        uint32_t source = marks->catalog->threads.at[life - o->lives.at].source;
        if (!marks->catalog->sources.at[source].registry) // or else its reader counts it
            forgotten += is_among(life, false);
        *life = (struct life){0};
    }
    diagnostics_count(&o->planner->catalog->diagnostics, &THREADS_FORGOTTEN, forgotten);
}

void owners_deinit(struct owners *o) {
    vec_each (host, &o->hosts) {
        registry_deinit(&(*host)->own_registry);
        vec_deinit(&(*host)->cpus);
        vec_each (container, &(*host)->containers)
            registry_deinit(container);
        vec_deinit(&(*host)->containers);
        map_deinit(&(*host)->container_numbers);
        free(*host);
    }
    vec_deinit(&o->hosts);
    vec_deinit(&o->by_source);
    vec_deinit(&o->streams);
    vec_deinit(&o->lives);
    map_deinit(&o->tracks);
    map_deinit(&o->names_with_cpus);
}
