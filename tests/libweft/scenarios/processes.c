// The lives of processes, threads and libraries.
#include <dlfcn.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenario.h"
#include "workers.h"

static void wait_for(pid_t child) {
    int status;
    CHECK_EQUAL(waitpid(child, &status, 0), child);
    CHECK_EQUAL(status, 0);
}

static atomic_bool done;
static atomic_long turns;

// Keeps using the library's locks and the file, but stops filling it before it gets large.
static void keep_busy(int thread) {
    (void)thread;
    while (!done) {
        if (++turns < 4000) {
            TRACE_SCOPED("test", "busy");
            fill(1);
        }
        TRACE_PROCESS_NAME("busy");
        sched_yield();
    }
}

static void wait_for_turns(long count) {
    for (long goal = turns + count; turns < goal;)
        sched_yield();
}

// ---- Fork and exec ----

SCENARIO(fork) {
    TRACE_SCOPED("test", "before", 1);
    pid_t child = fork();
    if (child == 0) {
        TRACE_SCOPED("test", "child");
        return;
    }
    wait_for(child);
    TRACE_SCOPED("test", "after");
    printf("%d %d\n", getpid(), child);
}

// As _Fork, it runs no handler of pthread_atfork.
static pid_t fork_unannounced(void) {
    return (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
}

// Enough for the clock to settle, so that the last ones take the hot path.
static void trace_spans(void) {
    for (int i = 0; i < 5000; i++) {
        TRACE_SCOPED("test", "span");
    }
}

static void trace_in_thread(int thread) {
    (void)thread;
    TRACE_INSTANT("test", "thread");
}

// Takes what the child does first. It then ends the span that it has inherited.
SCENARIO(clone) {
    TRACE_SCOPED("test", "before", 1);
    trace_spans();
    pid_t child = fork_unannounced();
    if (child != 0) {
        trace_spans();
        wait_for(child);
        trace_spans();
        printf("%d\n", child);
        return;
    }
    if (strcmp(args[0], "exit") == 0)
        return;
    if (strcmp(args[0], "thread") == 0)
        workers_run(2, trace_in_thread);
    if (strcmp(args[0], "fork") == 0 && (child = fork()) != 0)
        wait_for(child);
    trace_spans();
}

// The children leave by _exit, since a sanitizer's checks at exit expect the parent's threads.
SCENARIO(fork_among_threads) {
    struct workers workers;
    workers_start(&workers, 2, keep_busy);
    for (long left = number_of(args[0]); left > 0; left--) {
        wait_for_turns(10);
        pid_t child = args[1] ? fork_unannounced() : fork();
        if (child == 0) {
            TRACE_INSTANT("test", "child");
            weft_stop();
            _exit(0);
        }
        wait_for(child);
    }
    done = true;
    workers_join(&workers);
}

SCENARIO(instant) {
    TRACE_INSTANT("test", args[0]);
}

static void become(const char *name) {
    CHECK_EQUAL(chdir("/"), 0);
    CHECK(execl("/proc/self/exe", "scenario", "instant", name, NULL) == 0);
}

SCENARIO(exec) {
    TRACE_SCOPED("test", "first image");
    pid_t child = fork();
    if (child == 0)
        become("child");
    wait_for(child);
    become("second image");
}

// Says when it has started, and ends when its input does.
SCENARIO(wait) {
    TRACE_SCOPED("test", "wait");
    CHECK_EQUAL(write(STDOUT_FILENO, "\n", 1), 1);
    CHECK_EQUAL(getchar(), EOF);
}

// ---- Threads ----

static pthread_key_t late_key;

static void trace_in_destructor(void *unused) {
    (void)unused;
    TRACE_SCOPED("test", "destructor");
}

static void exit_inside_span(int thread) {
    (void)thread;
    pthread_setspecific(late_key, &late_key);
    TRACE_SCOPED("test", "thread");
    pthread_exit(NULL);
}

SCENARIO(short_threads) {
    CHECK_EQUAL(pthread_key_create(&late_key, trace_in_destructor), 0);
    for (long left = number_of(args[0]); left > 0; left--)
        workers_run(1, exit_inside_span);
}

static void trace_at_exit(void) {
    TRACE_SCOPED("test", "atexit");
}

static void exit_or_keep_busy(int thread) {
    if (thread > 0)
        return keep_busy(thread);
    wait_for_turns(1000);
    TRACE_SCOPED("test", "exit");
    exit(42);
}

SCENARIO(exit_from_thread) {
    TRACE_SCOPED("test", "main");
    atexit(trace_at_exit);
    workers_run(3, exit_or_keep_busy);
}

static void trace_until_done(int thread) {
    while (!done) {
        TRACE_SCOPED("test", "outer");
        TRACE_ASYNC_START("test", "async", thread + 1);
        for (int i = 0; i < 20; i++) {
            TRACE_SCOPED("test", "inner");
        }
        TRACE_ASYNC_END("test", thread + 1, 0);
        turns++;
        usleep(1);
    }
}

// Every other recording is a ring.
SCENARIO(start_and_stop) {
    struct workers workers;
    workers_start(&workers, 3, trace_until_done);
    for (long round = 0; round < number_of(args[0]); round++) {
        char path[32];
        snprintf(path, sizeof path, "%ld.fxt", round);
        struct weft_options options = {
            .size = sizeof options, .path = path, .ring_size = round % 2 ? 64 * 1024 : 0};
        CHECK_EQUAL(weft_start(&options), 0);
        TRACE_INSTANT("test", path);
        wait_for_turns(20);
        weft_stop();
    }
    done = true;
    workers_join(&workers);
}

// ---- A plugin that uses this program's libweft ----

SCENARIO(dlclose) {
    for (int round = 1; round <= 3; round++) {
        void *plugin = dlopen(args[0], RTLD_NOW);
        CHECK(plugin);
        ((void (*)(int))dlsym(plugin, "plugin_run"))(round);
        CHECK_EQUAL(dlclose(plugin), 0);
        CHECK(!dlopen(args[0], RTLD_NOW | RTLD_NOLOAD));
        CHECK_EQUAL(weft_set_categories("*"), 0); // visits every site
        TRACE_ASYNC_END("plugin", round, round);
    }
}

// Takes a count to fill. The process lives on until its input ends, and holds no lock.
SCENARIO(fill_and_wait) {
    fill(number_of(args[0]));
    puts("");
    fflush(stdout);
    getchar();
}

SCENARIO(exec_and_wait) {
    fill(number_of(args[0]));
    execlp("sh", "sh", "-c", "echo; read line", NULL);
}
