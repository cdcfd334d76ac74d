// A service whose requests are now and then slow, for the reason that you choose:
//
//     build/weft record --off-cpu -o tail.fxt -- build/examples/example_slow_tail lock
//     build/weft why --name request tail.fxt
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include <weft/trace.h>

#define APART __attribute__((noinline))

enum { WORK_US = 40, CONTESTED_WORK_US = 200, STALL_US = 5000, RARE = 12, HOGS = 2 };

static enum cause { LOCK, REPLY, CPU, CODE, SLEEP, CAUSES } cause;
static const char *const CAUSE_NAMES[CAUSES] = {"lock", "reply", "cpu", "code", "sleep"};

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t table_is_full, compaction_has_begun;
static atomic_bool is_done;
static int backend;

// ---- Stand-ins for real work ----

static unsigned dice(unsigned sides) {
    return (unsigned)random() % sides;
}

static long cpu_microseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static void compute(unsigned microseconds) {
    for (long end = cpu_microseconds() + microseconds; cpu_microseconds() < end;)
        continue;
}

// ---- What gets in a request's way ----

static APART void write_segment(void) {
    TRACE_SCOPED("store", "compact");
    pthread_mutex_lock(&table_lock);
    sem_post(&compaction_has_begun);
    usleep(STALL_US);
    pthread_mutex_unlock(&table_lock);
}

static void *compact(void *unused) {
    TRACE_THREAD_NAME("compactor");
    while (sem_wait(&table_is_full) == 0 && !is_done)
        write_segment();
    return unused;
}

// It waits, or else a busy machine could serve all requests before the compactor has had a CPU.
static void start_compaction(void) {
    sem_post(&table_is_full);
    sem_wait(&compaction_has_begun);
}

static void *hog(void *unused) {
    TRACE_THREAD_NAME("indexer");
    while (!is_done)
        compute(100);
    return unused;
}

static APART void answer(int socket) {
    TRACE_SCOPED("backend", "answer");
    if (dice(RARE) == 0)
        usleep(STALL_US);
    if (write(socket, "", 1) != 1)
        exit(1);
}

static void start_backend(void) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0)
        exit(1);
    bool is_backend = fork() == 0;
    close(ends[!is_backend]);
    backend = ends[0];
    if (!is_backend)
        return;
    TRACE_PROCESS_NAME("backend");
    TRACE_THREAD_NAME("answerer");
    for (char question; read(ends[1], &question, 1) == 1;)
        answer(ends[1]);
    exit(0);
}

static size_t start_threads(pthread_t *threads) {
    if (cause == CPU) {
        cpu_set_t one = {0};
        CPU_SET(sched_getcpu(), &one);
        sched_setaffinity(0, sizeof one, &one);
    }
    sem_init(&table_is_full, 0, 0);
    sem_init(&compaction_has_begun, 0, 0);
    size_t count = cause == LOCK ? 1 : cause == CPU ? HOGS : 0;
    for (size_t i = 0; i < count; i++)
        if (pthread_create(&threads[i], NULL, cause == LOCK ? compact : hog, NULL) != 0)
            exit(1);
    return count;
}

// ---- A request ----

static APART void table_put(void) {
    TRACE_SCOPED("store", "put");
    pthread_mutex_lock(&table_lock);
    pthread_mutex_unlock(&table_lock);
}

static APART void ask_backend(void) {
    TRACE_SCOPED("app", "ask");
    char reply;
    if (write(backend, "", 1) != 1 || read(backend, &reply, 1) != 1)
        exit(1);
}

static APART void scan(void) {
    TRACE_SCOPED("store", "scan");
    compute(STALL_US);
}

static APART void back_off(void) {
    TRACE_SCOPED("app", "back off");
    usleep(STALL_US);
}

static void serve(unsigned number) {
    bool is_search = dice(RARE) == 0;
    const char *op = is_search ? "search" : dice(2) ? "read" : "write";
    unsigned bytes = dice(4096);
    TRACE_SCOPED("app", "request", TRACE_ARG("number", number), TRACE_ARG("op", op),
                 TRACE_ARG("bytes", bytes));
    compute(cause == CPU ? CONTESTED_WORK_US : WORK_US); // in all, many of the kernel's time slices
    table_put();
    if (cause == REPLY)
        ask_backend();
    if (cause == CODE && is_search)
        scan();
    if (cause == SLEEP && dice(RARE) == 0)
        back_off();
}

int main(int argc, char **argv) {
    while (cause < CAUSES && (argc < 2 || strcmp(argv[1], CAUSE_NAMES[cause]) != 0))
        cause++;
    if (cause == CAUSES) {
        fprintf(stderr, "Usage: %s lock|reply|cpu|code|sleep [SEED [REQUESTS]]\n", argv[0]);
        return 2;
    }
    srandom(argc > 2 ? strtoul(argv[2], NULL, 10) : 1);
    unsigned long requests = argc > 3 ? strtoul(argv[3], NULL, 10) : 200;
    if (cause == REPLY)
        start_backend();
    TRACE_THREAD_NAME("server");
    pthread_t threads[HOGS];
    size_t count = start_threads(threads);
    for (unsigned number = 0; number < requests; number++) {
        if (cause == LOCK && dice(RARE) == 0)
            start_compaction();
        serve(number);
    }
    is_done = true;
    sem_post(&table_is_full);
    while (count)
        pthread_join(threads[--count], NULL);
    if (cause == REPLY) {
        close(backend);
        wait(NULL);
    }
    return 0;
}
