// Blocks 20,000 times a second, for so many seconds. Two threads wake by the clock and each hands
// a job to another through a pipe. All wait at varied depths of their stacks.
#include <pthread.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { PAIRS = 2, JOBS_PER_SECOND = 5000, DEEPEST = 24, NS_PER_SECOND = 1000000000 };

struct pair {
    int ends[2];
    long jobs;
    struct timespec due;
};

static __attribute__((noipa)) void descend(int depth, void wait(struct pair *), struct pair *pair) {
    volatile char locals[128];
    locals[0] = 0;
    depth ? descend(depth - 1, wait, pair) : wait(pair);
    locals[1] = locals[0];
}

static void send_when_due(struct pair *pair) {
    long ns = pair->due.tv_nsec + NS_PER_SECOND / JOBS_PER_SECOND;
    pair->due = (struct timespec){pair->due.tv_sec + ns / NS_PER_SECOND, ns % NS_PER_SECOND};
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &pair->due, NULL);
    if (write(pair->ends[1], "", 1) != 1)
        abort();
}

static void receive(struct pair *pair) {
    char job;
    if (read(pair->ends[0], &job, 1) != 1)
        abort();
}

static void *repeat(void wait(struct pair *), struct pair *pair) {
    for (long job = 0; job < pair->jobs; job++)
        descend((int)(job % DEEPEST), wait, pair);
    return NULL;
}

static void *send_all(void *pair) {
    return repeat(send_when_due, pair);
}

static void *receive_all(void *pair) {
    return repeat(receive, pair);
}

int main(int argc, char **argv) {
    struct pair pairs[PAIRS];
    pthread_t threads[PAIRS][2];
    for (int i = 0; i < PAIRS; i++) {
        pairs[i].jobs = JOBS_PER_SECOND * (argc > 1 ? strtol(argv[1], NULL, 10) : 1);
        clock_gettime(CLOCK_MONOTONIC, &pairs[i].due);
        if (pipe(pairs[i].ends) || pthread_create(&threads[i][0], NULL, send_all, &pairs[i]) ||
            pthread_create(&threads[i][1], NULL, receive_all, &pairs[i]))
            return 1;
    }
    for (int i = 0; i < 2 * PAIRS; i++)
        pthread_join(threads[i / 2][i % 2], NULL);
    return 0;
}
