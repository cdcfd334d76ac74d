// The programs that bench/follow.py follows. Each prints a line when it is ready, and one more
// after each line of its input.
//
// Usage: bench_followed trickle EVENTS | idle THREADS SPANS | bursts COUNT SPANS PAUSE_US
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include <weft/trace.h>

#include "loops.h"

enum { LONGEST_PAUSE_US = 10000 };

static pthread_barrier_t has_recorded;
static long spans;

static void record_spans(long count) {
    for (long i = 0; i < count; i++) {
        TRACE_SCOPED("bench", "span");
        WORK();
    }
}

static double cpu_nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static void *go_idle(void *unused) {
    TRACE_SCOPED("bench", "idle");
    record_spans(spans);
    pthread_barrier_wait(&has_recorded);
    pause();
    return unused;
}

static void start_idle_threads(unsigned count) {
    pthread_barrier_init(&has_recorded, NULL, count + 1);
    for (unsigned i = 0; i < count; i++)
        if (pthread_create(&(pthread_t){0}, NULL, go_idle, NULL) != 0)
            abort();
    pthread_barrier_wait(&has_recorded);
}

static void trickle(long count) {
    for (long i = 0; i < count; i++) {
        usleep((unsigned)(random() % LONGEST_PAUSE_US));
        TRACE_INSTANT("bench", "drop");
    }
}

// Gives the CPU time of a span.
static double record_bursts(long count, unsigned pause_us) {
    double total = 0;
    for (long i = 0; i < count; i++) {
        double start = cpu_nanoseconds();
        record_spans(spans);
        total += cpu_nanoseconds() - start;
        usleep(pause_us);
    }
    return total / (double)(count * spans);
}

int main(int argc, char **argv) {
    long numbers[3] = {0};
    for (int i = 2; i < argc && i < 5; i++)
        numbers[i - 2] = strtol(argv[i], NULL, 10);
    const char *mode = argc > 1 ? argv[1] : "";
    spans = numbers[1];
    if (strcmp(mode, "idle") == 0)
        start_idle_threads((unsigned)numbers[0]);
    double cost = 0;
    for (;;) {
        TRACE_INSTANT("bench", "ready");
        printf("%f\n", cost);
        fflush(stdout);
        if (getchar() == EOF)
            return 0;
        if (strcmp(mode, "trickle") == 0)
            trickle(numbers[0]);
        else if (strcmp(mode, "bursts") == 0)
            cost = record_bursts(numbers[0], (unsigned)numbers[2]);
    }
}
