// kernel.h: what the rules do apart for kernel events (model/kernel_events.h).
//
// A span may begin on one CPU and end on another, whose events a file may have first. And any
// tracepoint can be recorded without its partner, which only the whole trace shows. So the events
// of a plan that `is_deferred` wait, and are paired at the end, in order of time. While following,
// they wait until the input has caught up.
#pragma once

#include "base/sorter.h"
#include "pipeline/rules/spans.h"

// Zeroed but for its first three members, it is ready.
struct kernel_rules {
    struct spans *spans;
    bool as_instants; // see lacks_kernel_tables in rules.h
    bool is_live;

    // The rest is private.
    id_list streams;   // by source
    struct batch held; // on their way to or from the sorter
    int64_t earliest_held;
    uint64_t since_first_held; // events
    struct sorter sorter;
    struct reader *sorted;
};

// Comes before owners_place.
void kernel_arrive(struct kernel_rules *kernel, struct event *raw);
// Adds the event's row of `ftrace_event`.
void kernel_keep(struct kernel_rules *kernel, const struct plan *plan, const struct event *raw,
                 struct batch *out);
// Takes an event that no switch is made of, after its effects.
void kernel_defer(struct kernel_rules *kernel, const struct plan *plan, struct event *raw,
                  struct batch *out);
// The event's CPU has lost some since that time.
void kernel_defer_gap(struct kernel_rules *kernel, const struct event *raw, int64_t since);
// Takes the end of a followed trace's spans if some of their own ends may still wait.
bool kernel_defer_cut(struct kernel_rules *kernel, const struct event *end);
// While following: whether it is time to release what waits.
bool kernel_is_due(const struct kernel_rules *kernel, bool has_caught_up);
// While following: tells the stage that orders events to wait for those that wait here.
void kernel_hold_back_others(const struct kernel_rules *kernel, struct batch *out);
// Adds what becomes of some of the events that wait, and says in `goes_on` whether there are more.
bool kernel_release(struct kernel_rules *kernel, struct batch *out, struct error *err);
void kernel_mark(const struct kernel_rules *kernel, struct marks *marks);
void kernel_deinit(struct kernel_rules *kernel);
