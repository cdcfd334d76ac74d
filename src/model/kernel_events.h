// kernel_events.h: how a reader gives the events of Linux's tracer, whichever container they came
// in: ftrace's text, trace.dat, perf.data or a Perfetto trace. The rules (pipeline/rules) make the
// same of them all, and each is also a row of `ftrace_event`.
//
// A kernel event is a raw event (catalog.h) of a class that kernel_class_add has made.
//  - Its details are its payload under the kernel's names, without the `common_` fields. All the
//    events of a class have the same fields in the same order, so a reader gives a field that is
//    missing as 0 or "", or adds another class of the same name.
//  - It has its CPU, and the thread that ran there: for the idle thread, one whose tid is 0. It is
//    on that thread's track, or on none.
//  - The first of a CPU after a loss has EVENT_FOLLOWS_GAP.
//  - Each CPU's events are in order of time. If those of different CPUs are not, the reader makes
//    switches, wakeups and waits itself, and gives the raw events too, with RAW_IS_MODELLED. Any
//    reader may do that.
//
// What a program wrote to `trace_marker` is the event `print`, with its text in `buf`. An address
// of the kernel's, such as `func` of `funcgraph_entry` or `caller` of `sched_blocked_reason`, is
// best given as the name of its symbol. The bits of `prev_state` are those of the source's `kernel`
// (linux_state.h).
#pragma once

#include "model/linux_state.h"
#include "model/stream.h"

// The class is named `system:event`, or `event` if `system` is empty. The first one makes the
// source raw, which costs time, so add none for a trace that has no kernel events.
uint32_t kernel_class_add(const struct read_request *request, struct text system,
                          struct text event);
// The name of such a class without its system. It has a terminator.
struct text kernel_event_name(const struct catalog *catalog, uint32_t class);

// The raw_flags that a tracepoint's `common_flags` give.
static inline unsigned kernel_raw_flags(uint64_t common_flags) {
    return linux_flags_show_interrupt(common_flags) ? RAW_IN_INTERRUPT : 0;
}

// Whether anything will look at the payload of an event with these raw_flags. Once it is false it
// stays so, and the reader may give such events no details.
static inline bool kernel_wants_fields(const struct event_class *class, unsigned raw_flags) {
    return class->field_demand <
           (raw_flags & RAW_IS_MODELLED ? RAW_WANTED_UNLESS_MODELLED : RAW_UNWANTED);
}

struct kernel_origin {
    int64_t ts;
    int32_t cpu;
    uint32_t thread;
    unsigned raw_flags;
};

// Its fields are added next.
static inline struct event *batch_start_kernel_event(struct batch *batch, uint32_t class,
                                                     struct kernel_origin origin) {
    struct event *event = batch_start(batch, EVENT_INSTANT, origin.ts);
    event->key = origin.ts;
    event->class = class;
    event->cpu = origin.cpu;
    event->thread = origin.thread;
    event->subtype = origin.raw_flags;
    return event;
}
