// ftrace.h: what the decoders of the kernel's events share.
#pragma once

#include "formats/perfetto/decoder.h"

// A run of one CPU's events.
struct bundle {
    uint32_t clock_id;
    struct ftrace_cpu *cpu;
    int64_t offset; // from the kernel's times to that clock's
    // The pages that the recorder could not parse, and the kernel's time of the next.
    struct pb_repeated errors;
    uint64_t error_ns;
};

// ftrace.c
// Gives the time of the CPU's next event, which the kernel had as `ns`.
int64_t ftrace_arrive(struct perfetto_decoder *d, struct bundle *bundle, uint64_t ns);

// sched_events.c
// What all of the kernel's events have.
struct ftrace_event {
    int64_t ts, tid;
    uint64_t flags;
    struct ftrace_cpu *cpu;
};
typedef void event_decoder(struct perfetto_decoder *d, const struct ftrace_event *event,
                           struct text message);
// For a field of FtraceEvent; NULL unless it is about scheduling.
event_decoder *sched_decoder_of(struct perfetto_decoder *d, struct pb_field field);

struct context_switch {
    int64_t ts, tid;
    uint32_t outgoing, name;
    uint64_t state, priority;
};
void sched_add_switch(struct perfetto_decoder *d, struct ftrace_cpu *cpu,
                      struct context_switch change);
struct event *sched_add_wakeup(struct perfetto_decoder *d, const struct ftrace_event *event,
                               int64_t tid);

// compact_sched.c: switches and wakeups that lie in columns, beside their bundle's other events.
enum { MOST_COMPACT_COLUMNS = 5 };

struct compact_table {
    struct pb_repeated columns[MOST_COMPACT_COLUMNS];
    size_t count;
    uint64_t row[MOST_COMPACT_COLUMNS], ns;
    bool has_row;
};

struct compact_sched {
    struct compact_table switches, wakings;
    VEC(uint32_t) names;
};

void compact_sched_init(struct compact_sched *compact, struct perfetto_decoder *d,
                        struct text message);
// Adds, in order, the events that the kernel had no later than `ns`.
void compact_sched_advance(struct compact_sched *compact, struct perfetto_decoder *d,
                           struct bundle *bundle, uint64_t ns);
void compact_sched_deinit(struct compact_sched *compact);
