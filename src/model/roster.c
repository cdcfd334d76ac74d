#include "model/roster.h"

static uint32_t new_process(struct roster *roster, int64_t pid) {
    return catalog_add(&roster->catalog->processes, .pid = pid, .source = roster->source);
}

static uint32_t join_run(struct roster *roster, int64_t pid, uint32_t instance) {
    struct run_roster *run = roster->run;
    uint32_t first = map_get(&run->processes, pid, instance), process = first;
    if (!first || (!roster->is_profile && map_get(&run->claimed, first, 0)))
        process = new_process(roster, pid);
    if (!first)
        map_put(&run->processes, pid, instance, process);
    if (!roster->is_profile)
        map_put(&run->claimed, process, 0, true);
    return process;
}

static struct map *threads_of(struct roster *roster) {
    return roster->run ? &roster->run->threads : &roster->threads;
}

uint32_t roster_process(struct roster *roster, int64_t pid, uint32_t instance) {
    uint32_t process = map_get(&roster->processes, pid, instance);
    if (!process) {
        process = roster->run ? join_run(roster, pid, instance) : new_process(roster, pid);
        map_put(&roster->processes, pid, instance, process);
    }
    return process;
}

static uint32_t enlist(struct roster *roster, uint32_t process, uint32_t thread) {
    struct thread *entry = &roster->catalog->threads.at[thread];
    entry->process = process;
    if (process)
        map_put(threads_of(roster), entry->tid, process, thread);
    map_put(&roster->latest_with_tid, entry->tid, 0, thread);
    return thread;
}

uint32_t roster_new_thread(struct roster *roster, uint32_t process, int64_t tid) {
    return enlist(roster, process,
                  catalog_add(&roster->catalog->threads, .tid = tid, .source = roster->source));
}

uint32_t roster_latest_thread(const struct roster *roster, int64_t tid) {
    return map_get(&roster->latest_with_tid, tid, 0);
}

uint32_t roster_thread(struct roster *roster, uint32_t process, int64_t tid) {
    uint32_t thread = map_get(threads_of(roster), tid, process);
    if (thread && roster->run && !roster_latest_thread(roster, tid)) // another input had it first
        return enlist(roster, process, thread);
    if (thread)
        return thread;
    thread = roster_thread_by_tid(roster, tid);
    return roster->catalog->threads.at[thread].process ? roster_new_thread(roster, process, tid)
                                                       : enlist(roster, process, thread);
}

uint32_t roster_thread_by_tid(struct roster *roster, int64_t tid) {
    uint32_t thread = roster_latest_thread(roster, tid);
    return thread ? thread : roster_new_thread(roster, 0, tid);
}

uint32_t roster_cpu_track(struct roster *roster, uint32_t cpu) {
    uint32_t track = map_get(&roster->cpus, cpu, 0);
    if (!track) {
        SCOPED(free_string) char *name = format_string("CPU %u", cpu);
        track = catalog_add(&roster->catalog->tracks, .kind = TRACK_CPU, .source = roster->source,
                            .name = catalog_intern(roster->catalog, text_of(name)));
        map_put(&roster->cpus, cpu, 0, track);
    }
    return track;
}

void roster_deinit(struct roster *roster) {
    map_deinit(&roster->processes);
    map_deinit(&roster->threads);
    map_deinit(&roster->latest_with_tid);
    map_deinit(&roster->cpus);
}

void run_roster_deinit(struct run_roster *run) {
    map_deinit(&run->processes);
    map_deinit(&run->threads);
    map_deinit(&run->claimed);
}
