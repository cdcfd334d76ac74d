// unsampled.h: finds the CPU time that got no sample, and makes up samples with no stack for it.
//
// The kernel has a timer for each thread on each CPU. A thread's exit throws away what its timers
// had counted towards their next samples, which for a short thread is all. Nor is there a sample
// while the thread is in a kernel that may not be sampled, or is throttled. So each thread's time
// between context switches is set against its samples.
#pragma once

#include "base/map.h"
#include "capture/ring_record.h"

// Zeroed but for `attr`, it is ready. What is "owed" is time less samples, in nanoseconds.
struct unsampled {
    const struct perf_event_attr *attr;
    VEC(struct cpu_account {
        struct ring_origin running; // as of its last record; the tid is 0 if none is known to be
        int64_t owed;               // by all the threads that have not ended
    })
    cpus;
    struct map owed;                // by thread and CPU
    int64_t owed_to_ended;          // less than a period, as that would have made a sample
    VEC(struct ring_origin) exits;  // that are not settled yet
    size_t exits_of_earlier_rounds; // the first so many
};

// Takes each record, in the order of its ring. Both add their samples to `to`.
void unsampled_take(struct unsampled *unsampled, const struct ring_record *record,
                    struct buffer *to);
void unsampled_end_round(struct unsampled *unsampled, bool is_last, struct buffer *to);
void unsampled_deinit(struct unsampled *unsampled);
