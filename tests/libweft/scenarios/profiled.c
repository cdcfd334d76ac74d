// Spends known shares of CPU time, in a thread, a child, a signal handler and spans.
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#include <weft/trace.h>

enum { SHARE_MS = 60, DEPTH = 100 };

static volatile unsigned sink;

static long cpu_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static inline __attribute__((always_inline)) void spin(int shares) {
    for (long until = cpu_ms() + shares * SHARE_MS; cpu_ms() < until;)
        for (int i = 0; i < 100000; i++)
            sink++;
}

#define SPINNER(name, shares)                                                                      \
    void name(void);                                                                               \
    __attribute__((noinline)) void name(void) {                                                    \
        spin(shares);                                                                              \
        sink += __LINE__; /* so that no two are merged */                                          \
    }
SPINNER(answer, 3)
SPINNER(apologize, 1)
SPINNER(in_child, 1)
SPINNER(in_thread, 2)
SPINNER(in_handler, 1)
SPINNER(at_bottom, 1)

static __attribute__((noinline)) void descend(int depth) {
    volatile char room[200];
    room[depth] = 1;
    depth ? descend(depth - 1) : at_bottom();
    sink += room[depth];
}

static void handle(int result) {
    TRACE_SCOPED("test", "handle");
    TRACE_SET_RESULT(result);
    TRACE_SCOPED("test", "reply");
    result ? apologize() : answer();
}

static void *work(void *unused) {
    TRACE_THREAD_NAME("a name too long for the kernel");
    TRACE_INSTANT("test", "started");
    in_thread();
    return unused;
}

static void on_signal(int number) {
    in_handler();
    sink += number;
}

int main(void) {
    handle(0);
    handle(-1);
    if (fork() == 0) {
        in_child();
        _exit(0);
    }
    wait(NULL);
    pthread_t thread;
    pthread_create(&thread, NULL, work, NULL);
    pthread_join(thread, NULL);
    signal(SIGUSR1, on_signal);
    raise(SIGUSR1);
    descend(DEPTH);
    return 0;
}
