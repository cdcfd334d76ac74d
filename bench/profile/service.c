// Four threads serve so many requests. Each takes a lock that a compactor holds now and then, and
// one in sixteen asks a backend thread over a socket.
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include <weft/trace.h>

enum { WORKERS = 4, ASKS_ONE_IN = 16, HOLD_US = 1000, PAUSE_US = 20000 };

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_long requests_left;

static void compute(unsigned steps) {
    for (volatile unsigned step = 0; step < steps; step++)
        continue;
}

static void *compact(void *unused) {
    TRACE_THREAD_NAME("compactor");
    for (; requests_left > 0; usleep(PAUSE_US)) {
        TRACE_SCOPED("store", "compact");
        pthread_mutex_lock(&table_lock);
        usleep(HOLD_US);
        pthread_mutex_unlock(&table_lock);
    }
    return unused;
}

static void *answer(void *socket) {
    TRACE_THREAD_NAME("backend");
    for (char byte; read(*(int *)socket, &byte, 1) == 1;) {
        TRACE_SCOPED("backend", "answer");
        compute(2000);
        if (write(*(int *)socket, &byte, 1) != 1)
            abort();
    }
    return NULL;
}

static void serve(long number, unsigned dice, int backend) {
    bool asks = dice % ASKS_ONE_IN == 0;
    TRACE_SCOPED("app", "request", TRACE_ARG("number", number),
                 TRACE_ARG("op", asks ? "fetch" : "get"));
    {
        TRACE_SCOPED("app", "parse", TRACE_ARG("bytes", dice % 2000));
        compute(dice % 2000);
    }
    {
        TRACE_SCOPED("store", "put");
        pthread_mutex_lock(&table_lock);
        pthread_mutex_unlock(&table_lock);
    }
    TRACE_SCOPED("app", "reply");
    char byte = 0;
    if (asks && (write(backend, &byte, 1) != 1 || read(backend, &byte, 1) != 1))
        abort();
}

static void *work(void *unused) {
    int ends[2];
    pthread_t backend;
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) || pthread_create(&backend, NULL, answer, ends))
        abort();
    unsigned seed = (unsigned)ends[1];
    for (long number; (number = requests_left--) > 0;)
        serve(number, (unsigned)rand_r(&seed), ends[1]);
    close(ends[1]);
    pthread_join(backend, NULL);
    return unused;
}

int main(int argc, char **argv) {
    requests_left = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    pthread_t threads[WORKERS + 1];
    for (int i = 0; i <= WORKERS; i++)
        if (pthread_create(&threads[i], NULL, i < WORKERS ? work : compact, NULL))
            return 1;
    for (int i = 0; i <= WORKERS; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
