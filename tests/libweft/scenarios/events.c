// What a recording holds: each kind of event, and more of them than FXT's tables or a ring do.
#include <signal.h>

#include "scenario.h"
#include "workers.h"

// ---- One of everything. The fixtures are recordings of this. ----

static struct weft_hierarchy request;

static void finish_request(int thread) {
    (void)thread;
    TRACE_THREAD_NAME("worker");
    TRACE_SET_HIERARCHY(request);
    TRACE_SCOPED("db", "query", 21);
    TRACE_FLOW_END("net", "handoff", 5);
    TRACE_LOG("db", WEFT_LOG_ERROR, "%d rows are %s", 3, "locked");
    TRACE_SET_RESULT(-7);
    TRACE_ASYNC_END("net", request.current, 503);
}

static void record_nested_spans(void) {
    TRACE_SCOPED("app", "outer", 7);
    TRACE_SCOPED("app", "middle", 8);
    TRACE_SCOPED("app", "inner", 9);
    TRACE_SCOPED("app", "automatic");
    TRACE_SCOPED("app", "automatic child");
}

static void record_request(void) {
    {
        TRACE_SCOPED("net", "accept", 19);
        TRACE_FLOW_BEGIN("net", "handoff", 5);
        TRACE_ASYNC_START("net", "request", 20);
        request = TRACE_HIERARCHY;
    }
    workers_run(1, finish_request);
}

static void record_foreign_child(void) {
    struct weft_hierarchy ids;
    CHECK(weft_from_traceparent("00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01", &ids));
    TRACE_SET_HIERARCHY(ids);
    TRACE_SCOPED("net", "foreign child", 30);
}

static void record_values(void) {
    char name[] = "made at run time";
    const bool yes = true;
    TRACE_INSTANT("app", name, TRACE_ARG("int", -3), TRACE_ARG("uint", 4U), TRACE_ARG("real", 0.5),
                  TRACE_ARG("bool", yes), TRACE_ARG("string", "text"),
                  TRACE_ARG("pointer", (void *)0x7f00), TRACE_BYTES("bytes", "abc", 3));
    TRACE_COUNTER("app", "level", -2);
    TRACE_COUNTER("app", "level", 0.25);
    TRACE_COUNTER("app", "level", yes);
}

// Arguments: how much to fill first, and then "kill" to end by SIGKILL.
SCENARIO(everything) {
    TRACE_PROCESS_NAME("sample");
    TRACE_THREAD_NAME("first");
    { TRACE_ASYNC_START("net", "connection", 2); }
    {
        TRACE_SCOPED("app", "main", 1);
        fill(number_of(args[0]));
        record_nested_spans();
        record_request();
        record_foreign_child();
        record_values();
        if (args[1])
            raise(SIGKILL);
    }
    TRACE_ASYNC_END("net", 2, 0);
}

// ---- Limits ----

static pthread_barrier_t all_started;

static void overlap_with_all(int thread) {
    char name[32];
    snprintf(name, sizeof name, "thread %d", thread);
    TRACE_THREAD_NAME(name);
    TRACE_SCOPED("test", name);
    pthread_barrier_wait(&all_started);
}

// Each wait began with the first job, many chunks before its macro runs.
SCENARIO(queued_jobs) {
    uint64_t queued_at = weft_now();
    for (long job = 0; job < number_of(args[0]); job++) {
        TRACE_SCOPED("test", "job");
        if (job % 1000 == 999) {
            TRACE_SCOPED("test", "wait", TRACE_SINCE(queued_at + 1));
        }
    }
}

SCENARIO(many_threads) {
    int count = (int)number_of(args[0]);
    pthread_barrier_init(&all_started, NULL, (unsigned)count);
    workers_run(count, overlap_with_all);
}

// Sites are made here as a macro makes them, since so many macros would take minutes to compile.
// Each has a category and a name of its own, and is used twice.
SCENARIO(many_sites) {
    enum { SITES = 20000 };
    static struct weft_internal_site sites[SITES];
    static char categories[SITES][16], names[SITES][16];
    for (unsigned i = 0; i < SITES; i++) {
        snprintf(categories[i], sizeof categories[i], "category %u", i + 1);
        snprintf(names[i], sizeof names[i], "name %u", i + 1);
        sites[i] = (struct weft_internal_site){.state = WEFT_INTERNAL_NEW,
                                               .line = i + 1,
                                               .category = categories[i],
                                               .name = names[i],
                                               .file = "sites.c",
                                               .kind = WEFT_TRACE_BEGIN,
                                               .unloaded = &weft_internal_unloaded};
    }
    for (unsigned i = 0; i < 2 * SITES; i++) {
        CHECK_EQUAL(WEFT_INTERNAL_STATE(&sites[i % SITES], "test", NULL), WEFT_INTERNAL_ON);
        weft_internal_end(weft_internal_begin(&sites[i % SITES], NULL));
    }
}

SCENARIO(renamed_thread) {
    fill(1);
    TRACE_THREAD_NAME("renamed");
    fill(number_of(args[0]));
}

SCENARIO(renamed_late) {
    fill(number_of(args[0]));
    TRACE_THREAD_NAME("renamed");
}

SCENARIO(many_names) {
    for (long id = 1; id <= number_of(args[0]); id++) {
        char name[32];
        snprintf(name, sizeof name, "name %ld", id);
        TRACE_SCOPED("test", name, id);
    }
}

SCENARIO(many_spans) {
    TRACE_SCOPED("test", "outer");
    for (long left = number_of(args[0]); left > 0; left--) {
        TRACE_SCOPED("test", "span");
    }
    TRACE_SCOPED("test", "last");
    printf("%" PRIu64 " %" PRIu64 "\n", TRACE_CURRENT_ID, TRACE_ROOT_ID);
}

SCENARIO(long_texts) {
    static char text[100000];
    memset(text, 'x', sizeof text - 1);
    TRACE_INSTANT("test", text);
    TRACE_INSTANT("test", "long value", TRACE_ARG("text", text), TRACE_ARG("after", 1));
    TRACE_LOG("test", WEFT_LOG_INFO, "%s", text);
}

static void descend(long level, long deepest) {
    TRACE_SCOPED("test", "level", level);
    if (level < deepest)
        descend(level + 1, deepest);
    else
        fill(300);
    TRACE_SCOPED("test", "child", deepest + level);
}

SCENARIO(deep_stack) {
    descend(1, number_of(args[0]));
}

// The begin lies in the chunk of an idle thread, and the end is overwritten.
static void end_and_fill(int thread) {
    (void)thread;
    TRACE_ASYNC_END("test", 1, 0);
    fill(300);
}

SCENARIO(overwritten_async_end) {
    { TRACE_ASYNC_START("test", "ended", 1); }
    { TRACE_ASYNC_START("test", "open", 2); }
    workers_run(1, end_and_fill);
}

// Takes a traceparent, and prints the one that it would hand on.
SCENARIO(relay) {
    struct weft_hierarchy ids;
    weft_from_traceparent(args[0], &ids);
    TRACE_SET_HIERARCHY(ids);
    TRACE_SCOPED("net", "relay");
    char onward[WEFT_TRACEPARENT_SIZE];
    CHECK(weft_to_traceparent(TRACE_HIERARCHY, onward));
    puts(onward);
}
