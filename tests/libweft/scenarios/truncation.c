// A recording that is truncated, and a program with its own uses for SIGBUS.
#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#include "scenario.h"
#include "workers.h"

static const char TRACE[] = "trace.fxt";

// Longer than a thread goes without checking its handling of SIGBUS.
static void let_libweft_check(void) {
    usleep(10000);
    TRACE_INSTANT("test", "checked");
}

static void cut_to(long size) {
    CHECK_EQUAL(truncate(TRACE, size), 0);
}

// The first events after the cut come too soon for any check, and so take the fault.
static void trace_through_cut(long size) {
    let_libweft_check();
    cut_to(size);
    fill(100);
    TRACE_INSTANT("test", "after");
}

static void block_all_signals(void) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
}

// Takes the size to cut to.
SCENARIO(truncated) {
    { TRACE_ASYNC_START("test", "async", 1); }
    TRACE_SCOPED("test", "open");
    fill(1000);
    trace_through_cut(number_of(args[0]));
    TRACE_ASYNC_END("test", 1, 0);
}

SCENARIO(truncated_at_the_end) {
    fill(1);
    block_all_signals();
    cut_to(0);
    TRACE_PROCESS_NAME("renamed");
}

static void cut_and_exit(int thread) {
    (void)thread;
    TRACE_INSTANT("test", "before");
    cut_to(0);
    TRACE_THREAD_NAME("renamed");
}

static void leave_scope_open(int thread) {
    (void)thread;
    TRACE_SCOPED("test", "left open");
    cut_to(0);
    pthread_exit(NULL);
}

SCENARIO(truncated_as_threads_exit) {
    workers_run(1, cut_and_exit);
    workers_run(1, leave_scope_open);
    TRACE_INSTANT("test", "after");
}

static pthread_barrier_t all_idle;

static void *open_and_idle(void *unused) {
    TRACE_THREAD_NAME("idler");
    TRACE_SCOPED("test", "outer");
    TRACE_SCOPED("test", "inner");
    pthread_barrier_wait(&all_idle);
    for (;;)
        pause();
    return unused;
}

// Takes "kill", or "exit" for an end with no event after the cut.
SCENARIO(truncated_while_threads_idle) {
    enum { IDLERS = 3 };
    pthread_barrier_init(&all_idle, NULL, IDLERS + 1);
    for (int i = 0; i < IDLERS; i++)
        CHECK_EQUAL(pthread_create(&(pthread_t){0}, NULL, open_and_idle, NULL), 0);
    pthread_barrier_wait(&all_idle);
    trace_through_cut(0);
    if (strcmp(args[0], "kill") == 0)
        raise(SIGKILL);
    cut_to(0);
}

static void open_connections(int thread) {
    for (int id = 1; id <= 100; id++) {
        TRACE_ASYNC_START("test", "connection", 1000 * thread + id);
    }
}

// No thread that has traced is left, and there is no event after the cut.
SCENARIO(truncated_while_connections_idle) {
    struct workers workers;
    workers_start(&workers, 2, open_connections);
    workers_join(&workers);
    cut_to(0);
}

static atomic_bool cuts_are_over;

static void work_with_signals_blocked(int thread) {
    (void)thread;
    block_all_signals();
    TRACE_SCOPED("test", "open");
    while (!cuts_are_over) {
        TRACE_SCOPED("test", "busy");
        fill(1);
    }
    let_libweft_check();
    TRACE_INSTANT("test", "after");
}

// Takes the number of cuts.
SCENARIO(truncated_among_threads) {
    struct workers workers;
    uint64_t random = 1;
    workers_start(&workers, 3, work_with_signals_blocked);
    for (long left = number_of(args[0]); left > 0; left--) {
        usleep((unsigned)(random_next(&random) % 2000));
        cut_to(0);
    }
    cuts_are_over = true;
    workers_join(&workers);
}

// ---- The program's own SIGBUS ----

static volatile char *own_page;
static struct sigaction older_action;

static void say(const char *text) {
    CHECK(write(STDOUT_FILENO, text, strlen(text)) > 0);
}

static void take_own_fault(void) {
    own_page = mmap(NULL, 1, PROT_READ, MAP_SHARED, open("empty", O_RDONLY | O_CREAT, 0600), 0);
    CHECK(own_page != MAP_FAILED);
    CHECK_EQUAL(*own_page, 0);
}

static bool is_blocked(int signal) {
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    return sigismember(&mask, signal);
}

static void mend_own_page(int signal) {
    CHECK(signal == SIGBUS && is_blocked(SIGBUS) && is_blocked(SIGUSR1));
    CHECK(!is_blocked(SIGUSR2));
    say("handled\n");
    CHECK(mmap((void *)own_page, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) ==
          own_page);
}

static void mend_with_info(int signal, siginfo_t *info, void *context) {
    CHECK(info->si_addr == own_page && context);
    mend_own_page(signal);
}

// As crash reporters do.
static void restore_older(int signal) {
    say("handled\n");
    sigaction(signal, &older_action, NULL);
}

static void call_older(int signal, siginfo_t *info, void *context) {
    if (older_action.sa_handler == SIG_DFL)
        return restore_older(signal);
    say("handled\n");
    older_action.sa_sigaction(signal, info, context);
}

static void install(const char *name) {
    static const struct {
        const char *name;
        struct sigaction action;
    } kinds[] = {
        {"plain", {.sa_handler = mend_own_page}},
        {"info", {.sa_sigaction = mend_with_info, .sa_flags = SA_SIGINFO}},
        {"once", {.sa_handler = mend_own_page, .sa_flags = (int)SA_RESETHAND}},
        {"restores", {.sa_handler = restore_older}},
        {"chains", {.sa_sigaction = call_older, .sa_flags = SA_SIGINFO}},
        {"ignore", {.sa_handler = SIG_IGN}},
        {"default", {.sa_handler = SIG_DFL}},
    };
    size_t i = 0;
    while (strcmp(kinds[i].name, name) != 0)
        CHECK(++i < sizeof kinds / sizeof *kinds);
    struct sigaction action = kinds[i].action;
    sigaddset(&action.sa_mask, SIGUSR1);
    CHECK_EQUAL(sigaction(SIGBUS, &action, &older_action), 0);
}

static void start_tracing(uint64_t ring_size) {
    struct weft_options options = {sizeof options, .path = TRACE, .ring_size = ring_size};
    CHECK_EQUAL(weft_start(&options), 0);
    fill(1);
}

// Takes the kind of handler, and whether tracing starts "before" it is installed, "after" or never.
SCENARIO(own_faults) {
    if (strcmp(args[1], "before") == 0)
        start_tracing(0);
    install(args[0]);
    if (strcmp(args[1], "after") == 0)
        start_tracing(1 << 20);
    if (strcmp(args[1], "never") != 0)
        trace_through_cut(0);
    say("lives\n");
    take_own_fault();
    take_own_fault();
}

// Takes the action, "blocked" to wait for the signal, or "thread" for one that is sent to a thread.
SCENARIO(sent_sigbus) {
    bool to_thread = strcmp(args[0], "thread") == 0;
    bool waits = to_thread || strcmp(args[0], "blocked") == 0;
    sigset_t bus;
    sigemptyset(&bus);
    sigaddset(&bus, SIGBUS);
    if (waits)
        pthread_sigmask(SIG_BLOCK, &bus, NULL);
    else
        install(args[0]);
    let_libweft_check();
    CHECK_EQUAL(to_thread ? raise(SIGBUS) : kill(getpid(), SIGBUS), 0);
    let_libweft_check();
    if (waits)
        CHECK_EQUAL(sigtimedwait(&bus, NULL, &(struct timespec){0}), SIGBUS);
    say("lives\n");
}

// Takes a plugin with its own copy of libweft, which then shares the handling of SIGBUS.
SCENARIO(two_copies) {
    install("info");
    void *plugin = dlopen(args[0], RTLD_NOW);
    CHECK(plugin);
    for (int id = 1; id <= 10; id++) {
        ((void (*)(int))dlsym(plugin, "plugin_run"))(id);
        let_libweft_check();
    }
    CHECK_EQUAL(dlclose(plugin), 0);
    take_own_fault();
    trace_through_cut(0);
}
