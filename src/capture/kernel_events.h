// kernel_events.h: which events weft asks perf_event_open for, as far as it is allowed to have
// them.
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "capture/ring_record.h"

enum { MAX_SAMPLE_HZ = 10000 };

struct sampling {
    unsigned hz;  // 0 for no samples of CPU time
    bool off_cpu; // switches, wakeups and blocking stacks
    note_function *note;
    pid_t pid; // of a running process; 0 for the programs that the calling thread will start
};

// Zeroed, it is safe to release.
struct kernel_events {
    struct kernel_event {
        bool is_on;
        struct perf_event_attr attr; // as the kernel accepted it
        const char *filter;          // for a tracepoint, or NULL
        struct buffer format;        // of a tracepoint
        // Stays open, since closing a tracepoint's last event takes a grace period of RCU.
        int trial;
    } of[EVENT_USES];
};

// Says what `off_cpu` must do without. It fails only if nothing can be recorded.
bool kernel_events_choose(struct kernel_events *events, const struct sampling *wanted,
                          struct error *err);
void kernel_events_give_up_wakers(struct kernel_events *events);
size_t kernel_events_count(const struct kernel_events *events);
// Adds what the reader of their records needs to know first (formats/perf/live.h).
void kernel_events_describe(const struct kernel_events *events, struct buffer *to);
void kernel_events_deinit(struct kernel_events *events);

// A descriptor, or -1 with errno set.
int open_kernel_event(const struct perf_event_attr *attr, pid_t tid, int cpu);
// Takes the errno of that, and gives false.
bool explain_refusal(int cause, struct error *err);
