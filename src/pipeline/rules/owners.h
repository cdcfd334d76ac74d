// owners.h: the thread that a raw event happened on: the one that it names, or else the one that
// last came onto its CPU. Sources on one host, such as the kernel and a program, share threads.
#pragma once

#include "model/batch.h"
#include "model/thread_registry.h"
#include "pipeline/rules/pairs.h"
#include "pipeline/rules/plan.h"

enum { NO_PID = -1 };

struct cpu_state {
    uint32_t running; // a thread
    bool is_known;    // who runs, or that nobody does
    bool needs_cut;   // for a loss of its events
    uint32_t switch_stream;
    struct {
        uint32_t depth, track, stream, source;
    } handlers;      // of interrupts
    int64_t last_ts; // 0 unless its source has no stream for each CPU, as perf.data
};

struct host {
    uint32_t name;
    struct thread_registry own_registry; // unless its source has one
    VEC(struct cpu_state) cpus;          // the first is for events whose CPU cannot be told
    bool has_switches;
    bool has_one_cpu; // its switches name none
    VEC(struct thread_registry) containers;
    struct map container_numbers; // by pid namespace: one more than the index
};

struct stream_state {
    int64_t pid, tid; // that it named last
    uint32_t thread;  // which they mean
    int64_t last_ts;
    bool is_seen, has_switches, has_several_cpus;
    int32_t cpu; // of its last switch
};

struct life {
    uint64_t last_named; // a count of `namings`; 0 for a thread that is not the rules'
    // It has begun once a rule has created it or put it on a CPU.
    enum { LIFE_UNKNOWN, LIFE_BEGUN, LIFE_OVER } stage;
};

// Zeroed but for its planner, it is ready.
struct owners {
    struct planner *planner;
    VEC(struct host *) hosts, by_source;
    VEC(struct stream_state) streams; // by their tracks
    VEC(struct life) lives;           // by thread
    uint64_t namings;
    size_t cpus_in_handlers;
    struct map tracks;          // by name and kind, and by what they belong to
    struct map names_with_cpus; // by name and CPU
};

static inline uint32_t owners_source(const struct owners *owners, const struct event *raw) {
    return owners->planner->catalog->classes.at[raw->class].source;
}

static inline struct life *owners_life(struct owners *owners, uint32_t thread) {
    return vec_slot(&owners->lives, thread);
}

static inline void owners_see_exit(struct owners *owners, uint32_t thread) {
    struct life *life = owners_life(owners, thread);
    if (life->stage == LIFE_BEGUN)
        life->stage = LIFE_OVER;
    owners->planner->catalog->threads.at[thread].has_exited = life->stage == LIFE_OVER;
}

struct host *owners_find_host(struct owners *owners, uint32_t source);
static inline struct host *owners_host(struct owners *owners, uint32_t source) {
    struct host **host = vec_slot(&owners->by_source, source);
    if (unlikely(!*host))
        *host = owners_find_host(owners, source);
    return *host;
}

static inline struct thread_registry *owners_registry(struct owners *owners, uint32_t source) {
    return owners->planner->catalog->sources.at[source].registry
               ?: &owners_host(owners, source)->own_registry;
}

// `attributes` are a plan's own or its subject's. Names the thread too. 0 if they give no tid.
uint32_t owners_named_thread(struct owners *owners, const binding *attributes,
                             const struct event *raw);
// The same for one that is woken or put on a CPU. If the last with its tid has exited, this is
// another.
uint32_t owners_living_thread(struct owners *owners, const binding *attributes,
                              const struct event *raw, int64_t tid);
// The same for a thread that starts now. If one had its number before, this is another.
void owners_new_thread(struct owners *owners, const binding *attributes, const struct event *raw);
uint32_t owners_thread(struct owners *owners, const struct event *raw, int64_t pid, int64_t tid);
uint32_t owners_process(struct owners *owners, const struct event *raw, int64_t pid);
// What an event with EVENT_FOLLOWS_GAP says is missing.
struct gap owners_gap(const struct owners *owners, const struct event *raw, int64_t since);
// Sets the event's time, CPU and thread, as far as the plan gives them. If it follows a gap, who
// runs is no longer known, and the result is the time of the last event before that.
int64_t owners_place(struct owners *owners, const struct plan *plan, struct event *raw);
// Does the rest of that for an event that has its CPU and names no thread, and gives its thread.
uint32_t owners_implied_thread(struct owners *owners, const struct event *raw);
// An event that names none is on that of its stream's switches. NO_CPU if those have several.
int32_t owners_cpu_number(struct owners *owners, const struct event *raw);
// These last until the next call to any function here.
struct cpu_state *owners_cpu(struct owners *owners, const struct event *raw);
// For a switch, whose CPU it sets.
struct cpu_state *owners_switched_cpu(struct owners *owners, struct event *raw);
// The track of the handler that the event's CPU is in, or 0.
uint32_t owners_handler_track(struct owners *owners, const struct event *raw);
// `edge` is the handler's begin or end.
void owners_follow_handler(struct owners *owners, const struct event *raw,
                           const struct event *edge);
// The track of that name, kind and process on the event's host, which is added if it is new.
uint32_t owners_track(struct owners *owners, struct track like, const struct event *raw);
// perf.data has no field for the CPU that a rule could put in the name, so there it is added.
uint32_t owners_track_of_handlers(struct owners *owners, uint32_t name, const struct event *raw);
// Adds a number to the counter that `class` names: of that CPU, or else of the event's process, or
// else of its host.
void owners_add_counter(struct owners *owners, const struct event *raw, uint32_t class, int32_t cpu,
                        const struct detail *number, struct batch *out);
// A trace may say only once what a thread is called, so those that were named last are kept too.
void owners_mark(struct owners *owners, struct marks *marks);
void owners_forget(struct owners *owners, const struct marks *marks);
void owners_deinit(struct owners *owners);
