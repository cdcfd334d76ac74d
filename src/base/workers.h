// workers.h: the threads that run tasks beside the one that starts them.
//
// A task touches only what its starter leaves alone until task_wait. Whoever waits runs tasks too,
// so all works with no other thread, and no result may depend on who ran what.
#pragma once

#include <locale.h>

#include "base/base.h"

// Implementations have one as their first member. A zeroed one is idle.
struct task {
    void (*run)(struct task *task);
    bool
        waits; // for tasks that it did not start in this run, so it must not run inside one of them

    // The rest is private.
    enum { TASK_IDLE, TASK_QUEUED, TASK_RUNNING } state;
    struct task *next;
    locale_t locale;
};

// The task is idle, and stays in place until it has been waited for.
void task_start(struct task *task);
// The same, for one that is not needed as soon as the others, and so queues behind them.
void task_start_ahead(struct task *task);
// Returns when the task is idle.
void task_wait(struct task *task);

// Calls `work` once for each number below `count`, in no set order, and returns when all are done.
void parallel_for(size_t count, void (*work)(void *context, size_t number), void *context);

enum { MAX_JOBS = 256 };

// Until the matching workers_dismiss, tasks run on up to `jobs` threads, the caller's included; or
// with 0, on as many as the process has CPUs. A thread is started only when a task waits for one.
void workers_hire(unsigned jobs);
// The last call joins the threads.
void workers_dismiss(void);
// At least 1.
unsigned workers_jobs(void);
