// scheduler.h: makes switches, wakeups and waits of raw events.
//
// A small kernel's switch seldom says why the outgoing thread left. It blocked if a wait came
// first, or if a wakeup comes before it runs again. Otherwise it was preempted, provided that the
// trace would have shown either. That is known only at the end, so until scheduler_settle such a
// switch has no proper state.
#pragma once

#include "pipeline/rules/owners.h"

// Zeroed but for its first three members, it is ready.
struct scheduler {
    struct catalog *catalog;
    struct values *values;
    struct owners *owners;

    // The rest is private.
    VEC(struct task) tasks;        // by thread
    VEC(struct dialect) dialects;  // by source
    VEC(struct evidence) evidence; // by the source of a host's CPUs
    VEC(uint8_t) sequels;          // for each switch that has no state, in order
    size_t settled;                // of those
    size_t forgotten;              // before those
    size_t sequels_lost;           // a place among all
    uint32_t gaps;
};

// For a `thread` or a `new_thread` rule.
void scheduler_describe_thread(struct scheduler *scheduler, const struct plan *plan,
                               const struct event *raw);
// Only notes who runs from now on, and sets the event's CPU.
void scheduler_follow_switch(struct scheduler *scheduler, const struct plan *plan,
                             struct event *raw);
void scheduler_switch(struct scheduler *scheduler, const struct plan *plan, struct event raw,
                      struct batch *out);
void scheduler_wake(struct scheduler *scheduler, const struct effect *effect,
                    const struct event *raw, struct batch *out);
void scheduler_wait(struct scheduler *scheduler, const struct effect *effect,
                    const struct event *raw, struct batch *out);
// Cuts the stays of the CPUs whose events were lost before this one.
void scheduler_gap(struct scheduler *scheduler, const struct event *raw, struct batch *out);
// Takes all that was made, in order, once there is no more.
void scheduler_settle(struct scheduler *scheduler, struct batch *batch);
// The same for all that has been made since the last call, as far as that tells.
void scheduler_settle_now(struct scheduler *scheduler, struct batch *batch);
void scheduler_forget(struct scheduler *scheduler, const struct marks *marks);
void scheduler_deinit(struct scheduler *scheduler);
