// thread_registry.h: finds the catalog's processes, threads and CPU tracks by the numbers that one
// trace uses. Each input has its own, so equal numbers in two traces stay apart.
#pragma once

#include "model/catalog.h"

// What the inputs that come from one run of a program have in common. A profile's process is the
// first that had its pid in any of them. Other inputs' processes still stay apart from each other.
struct run_registry {
    struct map processes, threads;
    struct map claimed; // the processes that an input other than a profile has
};

enum id_direction { TO_OUTER, TO_OWN };

struct thread_registry {
    struct catalog *catalog;
    struct run_registry *run; // or NULL
    bool is_profile;
    uint32_t source, machine;
    struct map processes, threads, latest_with_tid, cpus, track_groups, tracks;
    struct map instances; // by pid: how many processes had it before
    uint64_t group_count;
    VEC(uint32_t) own_processes; // the values of `processes`
    // Set for a part from a pid namespace, whose numbers the catalog has as the rest of the run
    // knows them. It is by number and direction.
    const struct map *outer_ids;
    bool keeps_latest; // so the threads that a sweep takes from it are counted
};

// Of those that were used last, while following.
enum { KEPT_THREADS = 1 << 14, KEPT_EXITED_THREADS = 1 << 10 };

// Stands for a pid or a tid that a trace gives as a name, until its reader has a number for it.
static inline int64_t named_id(uint32_t name) {
    return INT64_MIN + name;
}

static inline bool is_named_id(int64_t number) {
    return number <= named_id(UINT32_MAX);
}

static inline uint32_t name_of_id(int64_t number) {
    return (uint32_t)number;
}

// `instance` tells apart the processes that had one pid in turn; it is 0 unless a trace says so.
uint32_t registry_process(struct thread_registry *registry, int64_t pid, uint32_t instance);
// For a trace that does not count them itself: the process that has the pid now.
uint32_t registry_present_process(struct thread_registry *registry, int64_t pid);
// From now on the pid means another process.
void registry_reuse_pid(struct thread_registry *registry, int64_t pid);
// Gives a new thread of no process, which the tid means from now on. A main thread keeps its number
// until its process is gone, so if the last with this tid was one, the pid is used again too.
uint32_t registry_reuse_tid(struct thread_registry *registry, int64_t tid);
// Takes a pid as the catalog has it, and gives the number that the input has.
int64_t registry_own_pid(const struct thread_registry *registry, int64_t pid);
uint32_t registry_thread(struct thread_registry *registry, uint32_t process, int64_t tid);
// The same, but 0 if there is none yet.
uint32_t registry_find_thread(struct thread_registry *registry, uint32_t process, int64_t tid);
// A new thread, which the number means from now on.
uint32_t registry_new_thread(struct thread_registry *registry, uint32_t process, int64_t tid);
// Gives a thread with no process its own, though its tid may mean a later thread by now.
void registry_adopt(struct thread_registry *registry, uint32_t process, uint32_t thread);
// The thread last seen with this tid, or 0.
uint32_t registry_latest_thread(const struct thread_registry *registry, int64_t tid);
// For records with no pid: the thread last seen with this tid, or a new one that joins the first
// process to claim it.
uint32_t registry_thread_by_tid(struct thread_registry *registry, int64_t tid);
uint32_t registry_cpu_track(struct thread_registry *registry, uint32_t cpu);
// A track of a process, or with 0 of none. `instance` tells apart those that are otherwise alike.
uint32_t registry_track(struct thread_registry *registry, enum track_kind kind, uint32_t name,
                        uint32_t process, uint64_t instance);
// For the registry's owner to add.
struct keeper registry_keeper(struct thread_registry *registry);
// The two halves of that, for a keeper with several. Its threads are for its owner to mark.
void registry_mark(const struct thread_registry *registry, struct marks *marks);
void registry_forget(struct thread_registry *registry, const struct marks *marks);
// For a trace that may say only once what a thread is called, and which process it is in: marks the
// threads and processes that were used last.
void registry_mark_latest(struct thread_registry *registry, struct marks *marks);
// While following, raw events may still be on their way to the rules when their reader ends. This
// moves all that it has to a registry for them, which registries_free frees.
struct thread_registry *registry_outlive_reader(struct thread_registry *registry);
void registries_free(struct catalog *catalog);
void registry_deinit(struct thread_registry *registry);
void run_registry_forget(struct run_registry *run, const struct marks *marks);
void run_registry_deinit(struct run_registry *run);
