// ftrace.h: what the decoders of the kernel's events share.
#pragma once

#include "formats/perfetto/decoder.h"

// A run of one CPU's events.
struct bundle {
    uint32_t clock; // an index of the decoder's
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
    uint32_t thread; // that has the tid
    bool is_modelled;
};
typedef void event_decoder(struct perfetto_decoder *d, const struct ftrace_event *event,
                           struct text message);
// For a field of FtraceEvent; NULL unless it is about scheduling.
event_decoder *sched_decoder_of(uint64_t tag);
// Whether this is the generic event that weft's writer makes of a wait.
bool sched_is_object_wait(struct perfetto_decoder *d, struct pb_field body);
event_decoder sched_decode_rename;
event_decoder sched_decode_object_wait;

// For one that is woken or put on a CPU. The idle thread is none.
static inline uint32_t sched_thread(struct perfetto_decoder *d, int64_t tid, int64_t ts) {
    return tid ? perfetto_living_thread(d, tid, ts) : 0;
}

struct context_switch {
    int64_t ts;
    uint32_t incoming, outgoing, name;
    uint64_t state, priority;
};
static inline void sched_note_arrival(struct ftrace_cpu *cpu, uint32_t name, uint64_t priority) {
    cpu->has_switched = true;
    cpu->name = name;
    cpu->priority = (int32_t)priority;
}
void sched_add_switch(struct perfetto_decoder *d, struct ftrace_cpu *cpu,
                      struct context_switch change);
struct event *sched_add_wakeup(struct perfetto_decoder *d, const struct ftrace_event *event,
                               int64_t tid);

// kernel_events.c
// Adds the raw event that a field of FtraceEvent is.
void kernel_add_event(struct perfetto_decoder *d, const struct ftrace_event *event,
                      struct pb_field body);
// `values` are by the numbers of the plain event's fields. A text is given as its string.
void kernel_add_compact_event(struct perfetto_decoder *d, const struct ftrace_event *event,
                              enum compact_form form, const uint64_t *values);

// compact_sched.c: switches and wakeups that lie in columns, beside their bundle's other events.
enum { MOST_COMPACT_COLUMNS = 6 };

struct compact_table {
    struct pb_repeated columns[MOST_COMPACT_COLUMNS];
    unsigned present; // a bit for each column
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
