// outside_wakeups.h: the wakeups that come while none of the recorded threads is on the CPU, as
// from a timer, a disk or another program.
//
// Linux offers each wakeup to the events of the thread that is woken, but recent releases then
// drop it, since those events are not active. So each CPU gets an event of its own, with a filter
// that lists the recorded threads: the kernel writes nothing about the wakeups of others. A filter
// cannot be changed, so the events are replaced as threads come and go.
#pragma once

#include "capture/rings.h"

// Zeroed, it is safe to release.
struct outside_wakeups {
    const struct rings *rings; // NULL if wakeups are not recorded
    bool has_kernel_tids;      // weft is in the outermost pid namespace
    struct map threads;        // the kernel's tids, by weft's
    bool has_new_threads;
    int64_t next_renewal;
    VEC(int) events;
};

void outside_wakeups_init(struct outside_wakeups *wakeups, const struct rings *rings);
// Takes a tid of weft's namespace.
void outside_wakeups_add(struct outside_wakeups *wakeups, pid_t tid);
// Learns of threads from the records.
void outside_wakeups_take(struct outside_wakeups *wakeups, const struct ring_record *record);
// Brings the filters up to date, unless that would take too much of the time. Gives false then.
bool outside_wakeups_renew(struct outside_wakeups *wakeups);
// No record comes after this, and it may be called again.
void outside_wakeups_deinit(struct outside_wakeups *wakeups);
