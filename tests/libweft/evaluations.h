// evaluations.h: runs the macros with arguments that count how often they are evaluated.
#pragma once

#include <weft/trace.h>

enum { ALWAYS_EVALUATED = 2, EVALUATED_IF_ON = 15 };

static int evaluations;

static int number(void) {
    return ++evaluations;
}

static const char *text(void) {
    evaluations++;
    return "text";
}

static struct weft_hierarchy hierarchy(void) {
    struct weft_hierarchy ids = {3, 2, 1, 0};
    evaluations++;
    return ids;
}

static int count_evaluations(void) {
    evaluations = 0;
    TRACE_SET_HIERARCHY(hierarchy());
    TRACE_SET_RESULT(number());
    TRACE_SCOPED("t", text(), number(), TRACE_ARG("key", number()));
    TRACE_SCOPED("t", "name", hierarchy());
    TRACE_ASYNC_START("t", "name", number());
    TRACE_ASYNC_END("t", number(), number());
    TRACE_INSTANT("t", text(), TRACE_BYTES("key", text(), 1));
    TRACE_COUNTER("t", text(), number());
    TRACE_FLOW_BEGIN("t", "name", number());
    TRACE_FLOW_STEP("t", "name", number());
    TRACE_FLOW_END("t", "name", number());
    TRACE_LOG("t", WEFT_LOG_INFO, "%d", number());
    return evaluations;
}
