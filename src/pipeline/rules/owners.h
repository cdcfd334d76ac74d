// owners.h: the thread that a raw event happened on: the one that it names, or else the one that
// last came onto its CPU. Sources on one host, such as the kernel and a program, share threads.
#pragma once

#include "model/batch.h"
#include "model/thread_registry.h"
#include "pipeline/rules/plan.h"

enum { NO_PID = -1 };

struct host {
    uint32_t name;
    struct thread_registry *registry, own_registry;
    VEC(uint32_t) running; // by CPU
};

// Zeroed but for its planner, it is ready.
struct owners {
    struct planner *planner;
    VEC(struct host *) hosts, by_source;
    VEC(struct last_owner {
        int64_t pid, tid;
        uint32_t thread;
    })
    last;              // by the stream's track
    struct map tracks; // by name and kind, and by what they belong to
};

struct host *owners_host(struct owners *owners, uint32_t source);
// `attributes` are a plan's own or its subject's. Names the thread too. 0 if they give no tid.
uint32_t owners_named_thread(struct owners *owners, const binding *attributes,
                             const struct event *raw);
// Sets the event's time, CPU and thread, as far as the plan gives them.
void owners_place(struct owners *owners, const struct plan *plan, struct event *raw);
// The track of that name, kind and process on the event's host, which is added if it is new.
uint32_t owners_track(struct owners *owners, struct track like, const struct event *raw);
// Adds a number to the counter that `class` names: of the event's process, or else of its host.
void owners_add_counter(struct owners *owners, const struct event *raw, uint32_t class,
                        const struct detail *number, struct batch *out);
void owners_deinit(struct owners *owners);
