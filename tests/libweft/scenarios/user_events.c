// Programs for a kernel that has user_events. tests/kernel runs them.
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenario.h"
#include "workers.h"

static void in_child(void (*work)(void)) {
    pid_t child = fork();
    if (child == 0) {
        work();
        exit(0);
    }
    int status;
    CHECK_EQUAL(waitpid(child, &status, 0), child);
    CHECK_EQUAL(status, 0);
}

// ---- Threads that serve requests. A fixture has these spans, so they must not change. ----

enum { SERVERS = 3, REQUESTS_EACH = 4, REQUESTS = SERVERS * REQUESTS_EACH };

static struct weft_hierarchy requests[REQUESTS];

// On a slow machine, a short sleep can be over before the thread has left its CPU.
static void sleep_off_cpu(void) {
    struct rusage before, after;
    int tries = 0; // a sandbox may count no switches
    CHECK_EQUAL(getrusage(RUSAGE_THREAD, &before), 0);
    do {
        usleep(500);
        CHECK_EQUAL(getrusage(RUSAGE_THREAD, &after), 0);
    } while (after.ru_nvcsw == before.ru_nvcsw && ++tries < 100);
}

static void query(int request) {
    TRACE_SCOPED("db", "query;plain", TRACE_ARG("request", request));
    sleep_off_cpu();
    if (request % 5 == 0) {
        TRACE_LOG("db", WEFT_LOG_WARNING, "row %d is locked", request);
        TRACE_SET_RESULT(-EAGAIN);
    }
}

static void serve(int server) {
    for (int request = server; request < REQUESTS; request += SERVERS) {
        char name[32];
        snprintf(name, sizeof name, "GET /%d", request);
        TRACE_SET_HIERARCHY(requests[request]);
        {
            TRACE_SCOPED("net", name);
            query(request);
            TRACE_SCOPED("net", "reply");
            TRACE_SET_RESULT(request);
        }
        TRACE_ASYNC_END("net", requests[request].current, 200 + request);
    }
}

// The ids that a program picks are not unique: here they meet in categories and in processes.
static void pass_packets(void) {
    { TRACE_ASYNC_START("rx", "receive", 0); }
    { TRACE_ASYNC_START("tx", "transmit", 0); }
    TRACE_ASYNC_END("rx", 0, 1);
    TRACE_SCOPED("rx", "packet", 7);
    { TRACE_SCOPED("rx", "checksum"); }
    TRACE_ASYNC_END("tx", 0, 2);
}

SCENARIO(requests) {
    TRACE_SCOPED("app", "main");
    for (int request = 0; request < REQUESTS; request++) {
        TRACE_ASYNC_START("net", "request");
        requests[request] = TRACE_HIERARCHY;
    }
    workers_run(SERVERS, serve);
    pass_packets();
    in_child(pass_packets);
}

// ---- The enable bit, with ftrace as the listener ----

#define TRACEPOINTS "/sys/kernel/tracing/events/user_events/"
#define SPANS "test_L4K1"
#define ERRORS "test_L2K2"

static void set_listening(const char *tracepoint, bool on) {
    char path[256];
    snprintf(path, sizeof path, TRACEPOINTS "%s/enable", tracepoint);
    int fd = open(path, O_WRONLY);
    CHECK_EQUAL(write(fd, on ? "1" : "0", 1), 1);
    close(fd);
}

static bool span_is_on(void) {
    int evaluations = 0;
    errno = EDOM;
    { TRACE_SCOPED("test", "span", TRACE_ARG("count", ++evaluations)); }
    CHECK_EQUAL(errno, EDOM);
    return evaluations;
}

static bool log_is_on(void) {
    int evaluations = 0;
    TRACE_LOG("test", WEFT_LOG_ERROR, "%d", ++evaluations);
    return evaluations;
}

static void start_provider(void) {
    const struct weft_options options = {.size = sizeof options, .user_events = "test"};
    CHECK_EQUAL(weft_start(&options), 0);
}

// The kernel leaves it to a worker to set a bit in a page that a fork has made copy-on-write.
static bool span_turns(bool on) {
    for (int tries = 0; tries < 10000 && span_is_on() != on; tries++)
        usleep(1000);
    return span_is_on() == on;
}

static void follow_listener(void) {
    CHECK(!span_is_on());
    set_listening(SPANS, true);
    CHECK(span_turns(true));
    set_listening(SPANS, false);
    CHECK(span_turns(false));
}

static void follow_categories_and_sessions(void) {
    set_listening(SPANS, true);
    CHECK_EQUAL(weft_set_categories("other"), 0);
    CHECK(!span_is_on());
    set_listening(SPANS, false);
    set_listening(SPANS, true);
    CHECK(!span_is_on());
    CHECK_EQUAL(weft_set_categories("test"), 0);
    CHECK(span_is_on() && !log_is_on());
    weft_stop();
    CHECK(!span_is_on());
    start_provider();
    CHECK(span_is_on());
    set_listening(SPANS, false);
}

SCENARIO(enable_bits) {
    CHECK(!span_is_on());
    start_provider();
    follow_listener();
    follow_categories_and_sessions();
    set_listening(ERRORS, true);
    CHECK(log_is_on() && !span_is_on());
    set_listening(ERRORS, false);
    CHECK(!log_is_on());
    in_child(follow_listener);
    CHECK(span_turns(false));

    TRACE_SCOPED("test", "unheard");
    CHECK_EQUAL(TRACE_CURRENT_ID, 0);
    TRACE_SET_HIERARCHY((struct weft_hierarchy){3, 2, 1});
    CHECK_EQUAL(TRACE_CURRENT_ID, 3);
}

// The last segment of the last library has its data.
static int measure_library(struct dl_phdr_info *library, size_t info_size, void *size) {
    (void)info_size;
    for (int i = 0; i < library->dlpi_phnum; i++)
        if (library->dlpi_phdr[i].p_type == PT_LOAD)
            *(size_t *)size = library->dlpi_phdr[i].p_vaddr + library->dlpi_phdr[i].p_memsz;
    return 0;
}

// Other memory takes the place of a library's call sites, and must stay as it is.
SCENARIO(memory_of_unloaded_sites) {
    start_provider();
    void *plugin = dlopen(args[0], RTLD_NOW);
    CHECK(plugin);
    ((void (*)(int))dlsym(plugin, "plugin_run"))(1);
    Dl_info library;
    CHECK(dladdr(dlsym(plugin, "plugin_run"), &library));
    size_t size = 0;
    dl_iterate_phdr(measure_library, &size);
    CHECK_EQUAL(dlclose(plugin), 0);
    char *memory = mmap(library.dli_fbase, size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE | MAP_POPULATE, -1, 0);
    CHECK(memory == library.dli_fbase);
    set_listening(SPANS, true);
    for (size_t i = 0; i < size; i++)
        CHECK_EQUAL(memory[i], 0);
    set_listening(SPANS, false);
}

// ---- With perf as the listener ----

static void wait_for_line(void) {
    CHECK_EQUAL(getchar(), '\n');
}

static void send_line(void) {
    CHECK_EQUAL(write(STDOUT_FILENO, "\n", 1), 1);
}

// The listener is there from the first line of input to the second.
SCENARIO(passing_listener) {
    TRACE_THREAD_NAME("named early");
    TRACE_SCOPED("test", "before");
    send_line();
    wait_for_line();
    TRACE_SCOPED("test", "outlasts", 1);
    { TRACE_SCOPED("test", "whole", 2); }
    send_line();
    wait_for_line();
    CHECK(!span_is_on());
}

SCENARIO(daemon) {
    enum { DESCRIPTORS = 20 };
    TRACE_SCOPED("test", "before");
    closefrom(STDERR_FILENO + 1);
    for (int i = 0; i < DESCRIPTORS; i++)
        CHECK(open("own", O_WRONLY | O_CREAT, 0600) >= 0);
    { TRACE_SCOPED("test", "after"); }
    closefrom(STDERR_FILENO + DESCRIPTORS);
    CHECK(span_is_on());
    struct stat own;
    CHECK_EQUAL(stat("own", &own), 0);
    CHECK_EQUAL(own.st_size, 0);
}

SCENARIO(large_event) {
    static char text[100000];
    memset(text, 'x', sizeof text - 1);
    TRACE_SCOPED("test", "large", TRACE_ARG("text", text), TRACE_ARG("after", 1));
}

static sigjmp_buf landing;

static void jump(int signal) {
    siglongjmp(landing, signal);
}

// Many of the signals come as the kernel returns from writing a span's start.
SCENARIO(timer_jumps) {
    { TRACE_SCOPED("test", "first"); }
    signal(SIGALRM, jump);
    for (volatile long round = 0; round < number_of(args[0]); round++) {
        TRACE_SCOPED("test", "round");
        if (sigsetjmp(landing, true) != 0)
            continue;
        signal_after(SIGALRM, 200000 + 3700 * round);
        for (;;) {
            TRACE_SCOPED("test", "loop");
        }
    }
}

static atomic_bool done;

static void keep_tracing(int worker) {
    while (!done) {
        TRACE_SCOPED("test", "busy");
        TRACE_LOG("test", WEFT_LOG_INFO, "%d", worker);
        usleep(100);
    }
}

static int lowest_free_descriptor(void) {
    int fd = dup(STDERR_FILENO);
    close(fd);
    return fd;
}

SCENARIO(restarts) {
    const struct weft_options options = {.size = sizeof options,
                                         .user_events = getenv("WEFT_USER_EVENTS")};
    int free_before = lowest_free_descriptor();
    struct workers workers;
    workers_start(&workers, 2, keep_tracing);
    for (long left = number_of(args[0]); left > 0; left--) {
        weft_stop();
        TRACE_INSTANT("test", "stopped");
        CHECK_EQUAL(weft_start(&options), 0);
        TRACE_INSTANT("test", "started");
    }
    done = true;
    workers_join(&workers);
    CHECK_EQUAL(lowest_free_descriptor(), free_before);
}
