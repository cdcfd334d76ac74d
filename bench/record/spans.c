// Measures one round of each case, and prints "case nanoseconds" for run.py to sum up.
//
// Usage: bench_spans TRACE_FILE. Times are of the thread's CPU clock, the kernel's share included.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <weft/trace.h>

#include "libweft/clock.h"
#include "loops.h"

enum { SPANS = 1000000, SKIPPED_SPANS = 20000000, RING_SIZE = 16 * MIB, MOST_THREADS = 2 };

struct job {
    void (*loop)(long count);
    long count;
    pthread_barrier_t *ready;
    double nanoseconds;
};

static void loop_counter(long count) {
    for (long i = 0; i < count; i++) {
        uint64_t begin = counter_read();
        WORK();
        __asm__ volatile("" ::"r"(begin), "r"(counter_read()));
    }
}

static void loop_span(long count) {
    for (long i = 0; i < count; i++) {
        TRACE_SCOPED("bench", "span");
        WORK();
    }
}

static void loop_span_with_args(long count) {
    for (long i = 0; i < count; i++) {
        TRACE_SCOPED("bench", "span", TRACE_ARG("index", i), TRACE_ARG("text", "twelve bytes"));
        WORK();
    }
}

static void loop_unselected(long count) {
    for (long i = 0; i < count; i++) {
        TRACE_SCOPED("unselected", "span");
        WORK();
    }
}

static void loop_unselected_in_span(long count) {
    TRACE_SCOPED("bench", "around");
    loop_unselected(count);
}

// The first run is not timed. It takes a ring through its first lap, which has page faults.
static void *run_job(void *argument) {
    struct job *job = argument;
    job->loop(job->count);
    pthread_barrier_wait(job->ready);
    uint64_t start = weft_kernel_time(CLOCK_THREAD_CPUTIME_ID);
    job->loop(job->count);
    job->nanoseconds = (double)(weft_kernel_time(CLOCK_THREAD_CPUTIME_ID) - start) / job->count;
    return NULL;
}

// Reports the slowest thread.
static void measure(const char *name, void (*loop)(long), long count, int threads) {
    pthread_t ids[MOST_THREADS];
    struct job jobs[MOST_THREADS];
    pthread_barrier_t ready;
    pthread_barrier_init(&ready, NULL, (unsigned)threads);
    for (int i = 0; i < threads; i++) {
        jobs[i] = (struct job){.loop = loop, .count = count, .ready = &ready};
        if (pthread_create(&ids[i], NULL, run_job, &jobs[i]) != 0)
            exit(EXIT_FAILURE);
    }
    double slowest = 0;
    for (int i = 0; i < threads; i++) {
        pthread_join(ids[i], NULL);
        slowest = MAX(slowest, jobs[i].nanoseconds);
    }
    pthread_barrier_destroy(&ready);
    printf("%s %.4f\n", name, slowest);
}

static void measure_recording(const char *name, void (*loop)(long), const char *path,
                              uint64_t ring_size, int threads) {
    struct weft_options options = {
        .size = sizeof options, .path = path, .ring_size = ring_size, .categories = "bench"};
    if (weft_start(&options) != 0) {
        fprintf(stderr, "cannot record to %s\n", path);
        exit(EXIT_FAILURE);
    }
    measure(name, loop, SPANS, threads);
    weft_stop();
    unlink(path);
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fprintf(stderr, "usage: %s TRACE_FILE\n", argv[0]);
        return EXIT_FAILURE;
    }
    measure("counter", loop_counter, SPANS, 1);
    measure("counter_two", loop_counter, SPANS, 2);
    measure_recording("ring", loop_span, argv[1], RING_SIZE, 1);
    measure_recording("ring_two", loop_span, argv[1], RING_SIZE, 2);
    measure_recording("ring_args", loop_span_with_args, argv[1], RING_SIZE, 1);
    measure_recording("unselected", loop_unselected_in_span, argv[1], RING_SIZE, 1);
    measure_recording("file", loop_span, argv[1], 0, 1);
    measure_recording("file_two", loop_span, argv[1], 0, 2);
    measure("off", loop_span, SKIPPED_SPANS, 1);
#ifdef WITH_LTTNG
    measure("lttng_off", loop_lttng_off, SKIPPED_SPANS, 1);
#endif
    return EXIT_SUCCESS;
}
