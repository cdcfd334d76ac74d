// Records requests at a steady rate, for follow_top.py. Each has four spans.
//
// Usage: bench_paced SPANS SPANS_A_SECOND steady|churning, with WEFT_TRACE and WEFT_RING set. It
// waits for a line on its standard input before it starts. While churning, each request has a name,
// an argument and an async id of its own, and each batch of them a new thread.
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <weft/trace.h>

enum { SPANS_IN_REQUEST = 4, REQUESTS_IN_BATCH = 250, NS_IN_SECOND = 1000000000 };

static bool is_churning;
static long requests;

static void serve(long number) {
    char name[32] = "request";
    if (is_churning)
        snprintf(name, sizeof name, "request %ld", number);
    TRACE_ASYNC_START("bench", "job", number + 1);
    {
        TRACE_SCOPED("bench", name, TRACE_ARG("path", name));
        { TRACE_SCOPED("bench", "parse"); }
        TRACE_SCOPED("bench", "reply", TRACE_ARG("bytes", number));
    }
    TRACE_ASYNC_END("bench", number + 1, 0);
}

static void *serve_batch(void *unused) {
    for (int i = 0; i < REQUESTS_IN_BATCH; i++)
        serve(requests++);
    return unused;
}

static long long now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (long long)time.tv_sec * NS_IN_SECOND + time.tv_nsec;
}

int main(int argc, char **argv) {
    if (argc != 4)
        return 2;
    long spans = strtol(argv[1], NULL, 10);
    double rate = strtod(argv[2], NULL);
    is_churning = strcmp(argv[3], "churning") == 0;
    TRACE_INSTANT("bench", "ready");
    getchar();
    for (long long start = now(); requests * SPANS_IN_REQUEST < spans;) {
        pthread_t thread;
        if (!is_churning)
            serve_batch(NULL);
        else if (pthread_create(&thread, NULL, serve_batch, NULL) || pthread_join(thread, NULL))
            return 1;
        long long due =
            start + (long long)((double)requests * SPANS_IN_REQUEST / rate * NS_IN_SECOND);
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
                        &(struct timespec){due / NS_IN_SECOND, due % NS_IN_SECOND}, NULL);
    }
    return 0;
}
