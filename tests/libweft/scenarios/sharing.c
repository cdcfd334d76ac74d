// Many threads, async spans or children, which share a ring or a disk.
#include <semaphore.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenario.h"
#include "workers.h"

static void spans(const char *name, long count) {
    for (long i = 0; i < count; i++) {
        TRACE_SCOPED("test", name);
    }
}

static void plain_spans(long count) {
    for (long i = 0; i < count; i++) {
        TRACE_SCOPED("test", "work");
    }
}

static sem_t is_idle;

static void *work_and_go_idle(void *count) {
    TRACE_SCOPED("test", "idle");
    spans("early", *(long *)count);
    TRACE_INSTANT("test", "newest");
    sem_post(&is_idle);
    for (;;)
        pause();
    return NULL;
}

// Takes the number of threads, of the spans of each, and of the spans that the main one then adds.
SCENARIO(idle_threads) {
    enum { STACK_SIZE = 256 << 10 };
    long count = number_of(args[1]);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    sem_init(&is_idle, 0, 0);
    for (long left = number_of(args[0]); left > 0; left--) {
        pthread_t thread;
        CHECK_EQUAL(pthread_create(&thread, &attributes, work_and_go_idle, &count), 0);
        sem_wait(&is_idle);
    }
    plain_spans(number_of(args[2]));
    raise(SIGKILL);
}

// Takes the number that stay open, and of the spans that follow.
SCENARIO(open_async_spans) {
    for (long id = number_of(args[0]); id > 0; id--) {
        TRACE_ASYNC_START("test", "open", id);
    }
    plain_spans(number_of(args[1]));
    raise(SIGKILL);
}

static void end_inner_and_work(int thread) {
    (void)thread;
    TRACE_ASYNC_END("test", 1, 0);
    fill(300);
}

// The begins stay in this thread's chunk, and the inner span's end is overwritten.
SCENARIO(nested_async_spans) {
    { TRACE_ASYNC_START("test", "outermost", 1); }
    { TRACE_ASYNC_START("test", "outer", 1); }
    { TRACE_ASYNC_START("test", "inner", 1); }
    workers_run(1, end_inner_and_work);
    TRACE_ASYNC_END("test", 1, 7);
}

static void work(int thread) {
    (void)thread;
    fill(300);
}

// Its time is before the horizon, and no restatement has followed it.
SCENARIO(late_begin) {
    uint64_t queued = weft_now();
    workers_run(1, work);
    TRACE_ASYNC_START("test", "queued", 1, TRACE_SINCE(queued));
}

static void wait_for_child(void) {
    int status;
    CHECK(wait(&status) > 0);
    CHECK_EQUAL(status, 0);
}

// With a second argument, the children leave as a crash would.
SCENARIO(forking_server) {
    for (long left = number_of(args[0]); left > 0; left--) {
        if (fork() == 0) {
            spans("request", 1);
            (args[1] ? _exit : exit)(0);
        }
        wait_for_child();
    }
}

// A child and its own child, neither of which can open a file.
SCENARIO(children_without_files) {
    if (fork() == 0) {
        CHECK_EQUAL(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0}), 0);
        fill(3);
        if (fork() == 0)
            fill(4);
        else
            wait_for_child();
        _exit(0);
    }
    wait_for_child();
}

// The child ends with its input.
SCENARIO(die_and_leave_a_child) {
    int ready[2];
    char byte = 0;
    fill(1);
    CHECK_EQUAL(pipe(ready), 0);
    if (fork() == 0)
        _exit(write(ready[1], &byte, 1) + read(STDIN_FILENO, &byte, 1) < 0);
    CHECK_EQUAL(read(ready[0], &byte, 1), 1);
    raise(SIGKILL);
}
