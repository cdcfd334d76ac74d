// workers.h: runs one function on several threads. Each gets its number, from 0.
#pragma once

#include <pthread.h>

#include "check.h"

enum { MOST_WORKERS = 300 };

struct workers {
    int count;
    struct worker {
        pthread_t thread;
        void (*work)(int number);
        int number;
    } all[MOST_WORKERS];
};

static inline void *worker_main(void *argument) {
    const struct worker *worker = argument;
    worker->work(worker->number);
    return NULL;
}

static inline void workers_start(struct workers *workers, int count, void (*work)(int number)) {
    workers->count = count;
    for (int i = 0; i < count; i++) {
        workers->all[i] = (struct worker){.work = work, .number = i};
        CHECK_EQUAL(pthread_create(&workers->all[i].thread, NULL, worker_main, &workers->all[i]),
                    0);
    }
}

static inline void workers_join(struct workers *workers) {
    for (int i = 0; i < workers->count; i++)
        CHECK_EQUAL(pthread_join(workers->all[i].thread, NULL), 0);
}

static inline void workers_run(int count, void (*work)(int number)) {
    struct workers workers;
    workers_start(&workers, count, work);
    workers_join(&workers);
}
