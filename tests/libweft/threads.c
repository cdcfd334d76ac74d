// Several threads at once: async spans, time, and stopping beneath them.
#include <sched.h>
#include <stdatomic.h>
#include <time.h>

#include "capture.h"
#include "workers.h"

enum { THREADS = 4 };

// ---- Async spans that end on another thread ----

enum { SPANS_EACH = 20000 };
static atomic_int ends[THREADS * SPANS_EACH + 1];

static void count_end(void *context, const struct weft_trace_event *event) {
    (void)context;
    if (event->kind != WEFT_TRACE_ASYNC_END)
        return;
    CHECK_EQUAL(strtoull(event->name, NULL, 10), event->ids.current);
    ends[event->ids.current]++;
}

static void start_own_share(int thread) {
    for (int id = thread * SPANS_EACH + 1; id <= (thread + 1) * SPANS_EACH; id++) {
        char name[16];
        snprintf(name, sizeof name, "%d", id);
        TRACE_ASYNC_START("t", name, id);
    }
}

static void try_to_end_all(int thread) {
    for (int id = 1; id <= THREADS * SPANS_EACH; id++)
        TRACE_ASYNC_END("t", id, thread);
}

static void each_async_span_ends_once(void) {
    start_backend(count_end, NULL);
    workers_run(THREADS, start_own_share);
    workers_run(THREADS, try_to_end_all);
    weft_stop();
    for (int id = 1; id <= THREADS * SPANS_EACH; id++)
        CHECK_EQUAL(ends[id], 1);
}

// ---- Time ----

static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
static uint64_t latest;

static void note_time(void *context, const struct weft_trace_event *event) {
    (void)context;
    CHECK(event->time >= latest);
    latest = event->time;
}

static uint64_t boottime(void) {
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

// The kernel's readings bracket the event however slow the machine is. The margin is for error in
// the counter's scale alone.
static void take_turns(int thread) {
    const uint64_t margin = 100000;
    for (int i = 0; i < 50000; i++) {
        if (i % 10000 == thread)
            nanosleep(&(struct timespec){.tv_nsec = 10000000}, NULL);
        pthread_mutex_lock(&turn);
        uint64_t before = boottime();
        TRACE_INSTANT("t", "turn");
        CHECK(latest + margin >= before && latest <= boottime() + margin);
        pthread_mutex_unlock(&turn);
    }
}

static void time_is_boottime_and_follows_causes(void) {
    start_backend(note_time, NULL);
    workers_run(THREADS, take_turns);
    weft_stop();
}

// ---- Stopping ----

static atomic_bool done, may_call;
static atomic_long calls;

static void check_call(void *context, const struct weft_trace_event *event) {
    (void)context;
    CHECK(event->kind == WEFT_TRACE_BEGIN || event->kind == WEFT_TRACE_END);
    calls++;
    sched_yield(); // so that the stop comes in the middle of a call
    CHECK(may_call);
}

static void trace_until_done(int thread) {
    while (!done) {
        TRACE_SCOPED("t", "outer", thread + 1);
        TRACE_SCOPED("u", "inner");
        sched_yield();
    }
}

static void no_callback_runs_after_stop(void) {
    struct workers workers;
    workers_start(&workers, THREADS, trace_until_done);
    for (int round = 0; round < 100; round++) {
        may_call = true;
        start_backend(check_call, NULL);
        weft_set_categories(round % 2 ? "t" : "u");
        for (long goal = calls + 10; calls < goal;)
            sched_yield();
        weft_stop();
        may_call = false;
        sched_yield();
    }
    done = true;
    workers_join(&workers);
}

// ---- Exiting ----

static void exit_inside_span(int thread) {
    TRACE_SCOPED("t", "open", thread + 1);
    pthread_exit(NULL);
}

static void spans_end_with_their_thread(void) {
    capture_start(NULL);
    for (int round = 0; round < 2; round++) {
        workers_run(1, exit_inside_span);
        CHECK_IDS(capture_take(WEFT_TRACE_BEGIN, "open")->ids, 1, 0, 1);
        capture_take(WEFT_TRACE_END, "open");
    }
}

int main(void) {
    each_async_span_ends_once();
    time_is_boottime_and_follows_causes();
    no_callback_runs_after_stop();
    spans_end_with_their_thread();
    return 0;
}
