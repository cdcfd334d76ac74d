#include "base/parallel.h"

#include <pthread.h>
#include <sched.h>

enum { MAX_HELPERS = 7 };

struct job {
    void (*work)(void *context, size_t number);
    void *context;
    size_t count;
    _Atomic size_t next;
};

static void *take_pieces(void *job_) {
    struct job *job = job_;
    for (size_t number; (number = job->next++) < job->count;)
        job->work(job->context, number);
    return NULL;
}

static size_t usable_cpus(void) {
    cpu_set_t cpus;
    return sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? (size_t)CPU_COUNT(&cpus) : 1;
}

void parallel_for(size_t count, void (*work)(void *context, size_t number), void *context) {
    struct job job = {work, context, count};
    pthread_t helpers[MAX_HELPERS];
    size_t started = 0, threads = usable_cpus();
    while (started < MAX_HELPERS && started + 1 < MIN(threads, count) &&
           pthread_create(&helpers[started], NULL, take_pieces, &job) == 0)
        started++;
    take_pieces(&job);
    while (started)
        pthread_join(helpers[--started], NULL);
}
