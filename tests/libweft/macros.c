// Every macro. This file is also compiled as C++, as part of macros_cxx.cc.
#include <errno.h>

#include "capture.h"

static int leave_by(int route) {
    for (;;) {
        TRACE_SCOPED("t", "scope");
        if (route == 0)
            return route;
        if (route == 1)
            goto out;
        break;
    }
out:
    TRACE_INSTANT("t", "after");
    return route;
}

static void scopes_end_by_any_route(void) {
    for (int route = 0; route < 3; route++) {
        capture_start(NULL);
        leave_by(route);
        const struct weft_trace_event *begin = capture_take(WEFT_TRACE_BEGIN, "scope");
        const struct weft_trace_event *end = capture_take(WEFT_TRACE_END, "scope");
        CHECK_EQUAL(end->duration, end->time - begin->time);
        CHECK_EQUAL(end->line, begin->line);
        CHECK_EQUAL(capture_count(), route == 0 ? 2 : 3);
    }
}

static void argument_types(void) {
    static const unsigned char bytes[] = {1, 0, 2};
    const char *nothing = NULL;
    char array[] = "text";
    short small = -3;
    float real = 0.5F;
    bool yes = true;
    capture_start(NULL);
    const int line = __LINE__ + 1;
    TRACE_INSTANT("category", "here");
    TRACE_SCOPED("t", "typed", 3, 2U, 1L, TRACE_ARG("a", small), TRACE_ARG("b", UINT64_MAX),
                 TRACE_ARG("c", real), TRACE_ARG("d", yes), TRACE_ARG("e", array),
                 TRACE_ARG("f", &small), TRACE_BYTES("g", bytes, sizeof bytes),
                 TRACE_ARG("h", nothing), TRACE_ARG("i", WEFT_LOG_INFO), TRACE_ARG("j", 2.5L));

    const struct weft_trace_event *event = capture_take(WEFT_TRACE_INSTANT, "here");
    CHECK_TEXT(event->category, "category");
    CHECK_TEXT(event->file, __FILE__);
    CHECK_EQUAL(event->line, line);
    event = capture_take(WEFT_TRACE_BEGIN, "typed");
    CHECK_IDS(event->ids, 1, 2, 3);
    CHECK_EQUAL(event->arg_count, 10);
    const struct weft_arg *args = event->args;
    CHECK_TEXT(args[0].key, "a");
    CHECK(args[0].type == WEFT_ARG_INT && args[0].value.integer == -3);
    CHECK(args[1].type == WEFT_ARG_UINT && args[1].value.unsigned_integer == UINT64_MAX);
    CHECK(args[2].type == WEFT_ARG_REAL && args[2].value.real == 0.5);
    CHECK(args[3].type == WEFT_ARG_BOOL && args[3].value.boolean);
    CHECK(args[4].type == WEFT_ARG_STRING && strcmp(args[4].value.string, "text") == 0);
    CHECK(args[5].type == WEFT_ARG_POINTER && args[5].value.pointer == &small);
    CHECK(args[6].type == WEFT_ARG_BYTES && args[6].size == sizeof bytes);
    CHECK(memcmp(args[6].value.pointer, bytes, sizeof bytes) == 0);
    CHECK(args[7].type == WEFT_ARG_NULL);
    CHECK_EQUAL(args[8].value.integer, 3);
    CHECK(args[9].type == WEFT_ARG_REAL && args[9].value.real == 2.5);
}

static void other_events(void) {
    capture_start(NULL);
    TRACE_SCOPED("t", "span", 5);
    errno = ENOENT;
    TRACE_COUNTER("t", "depth", -4);
    TRACE_COUNTER("t", "load", 0.25);
    TRACE_FLOW_BEGIN("t", "flow", 77);
    TRACE_FLOW_STEP("t", "flow", 77);
    TRACE_FLOW_END("t", "flow", 77);
    TRACE_LOG("t", WEFT_LOG_WARNING, "%d of %s", 3, "four");
    TRACE_LOG("t", WEFT_LOG_VERBOSE, "plain");
    TRACE_THREAD_NAME("thread");
    TRACE_PROCESS_NAME("process");
    CHECK_EQUAL(errno, ENOENT);

    capture_take(WEFT_TRACE_BEGIN, "span");
    CHECK_EQUAL(capture_take(WEFT_TRACE_COUNTER, "depth")->args[0].value.integer, -4);
    CHECK(capture_take(WEFT_TRACE_COUNTER, "load")->args[0].value.real == 0.25);
    CHECK_EQUAL(capture_take(WEFT_TRACE_FLOW_BEGIN, "flow")->flow_id, 77);
    CHECK_EQUAL(capture_take(WEFT_TRACE_FLOW_STEP, "flow")->flow_id, 77);
    CHECK_EQUAL(capture_take(WEFT_TRACE_FLOW_END, "flow")->flow_id, 77);
    const struct weft_trace_event *log = capture_take(WEFT_TRACE_LOG, "3 of four");
    CHECK_EQUAL(log->level, 4);
    CHECK_EQUAL(log->ids.current, 5);
    CHECK_EQUAL(capture_take(WEFT_TRACE_LOG, "plain")->level, 1);
    capture_take(WEFT_TRACE_THREAD_NAME, "thread");
    capture_take(WEFT_TRACE_PROCESS_NAME, "process");
}

static inline void instant_named(const char *name) {
    TRACE_INSTANT("t", name);
}

static void names_made_at_run_time(void) {
    char name[300] = "first";
    capture_start(NULL);
    {
        TRACE_SCOPED("t", name);
        name[0] = 'w';
        TRACE_ASYNC_START("t", name, 1);
        memset(name, 'x', sizeof name - 1);
    }
    TRACE_ASYNC_END("t", 1, 0);
    instant_named("one");
    instant_named("two");
    instant_named(NULL);
    memcpy(name + 254, "\xc3\xa9", 2); // a character across the limit of 255 bytes
    instant_named(name);

    capture_take(WEFT_TRACE_BEGIN, "first");
    capture_take(WEFT_TRACE_ASYNC_BEGIN, "wirst");
    capture_take(WEFT_TRACE_END, "first");
    capture_take(WEFT_TRACE_ASYNC_END, "wirst");
    capture_take(WEFT_TRACE_INSTANT, "one");
    capture_take(WEFT_TRACE_INSTANT, "two");
    capture_take(WEFT_TRACE_INSTANT, "");
    name[254] = '\0';
    capture_take(WEFT_TRACE_INSTANT, name);
}

#include "evaluations.h"

static void arguments_are_evaluated_once_and_only_if_on(void) {
    weft_stop();
    CHECK_EQUAL(count_evaluations(), ALWAYS_EVALUATED);
    capture_start("other");
    CHECK_EQUAL(count_evaluations(), ALWAYS_EVALUATED);
    CHECK_EQUAL(capture_count(), 0);
    capture_start(NULL);
    CHECK_EQUAL(count_evaluations(), ALWAYS_EVALUATED + EVALUATED_IF_ON);
}

static void test_macros(void) {
    scopes_end_by_any_route();
    argument_types();
    other_events();
    names_made_at_run_time();
    arguments_are_evaluated_once_and_only_if_on();
}

#ifndef __cplusplus
int main(void) {
    test_macros();
    return 0;
}
#endif
