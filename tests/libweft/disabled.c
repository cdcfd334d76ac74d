// Built with -DWEFT_DISABLE, without optimization and without libweft.
#include "check.h"
#include "evaluations.h"

static void use_only_in_macros(int parameter) {
    const char *name = "name";
    int id = 1, result = 2;
    TRACE_SCOPED("t", "literal");
    TRACE_ASYNC_START("t", "literal", id, TRACE_ARG("key", parameter));
    TRACE_ASYNC_END("t", 1, result);
    TRACE_THREAD_NAME(name);
    TRACE_PROCESS_NAME("process");
    CHECK_EQUAL(TRACE_CURRENT_ID + TRACE_ROOT_ID + TRACE_HIERARCHY.parent, 0);
}

int main(void) {
    char header[WEFT_TRACEPARENT_SIZE];
    struct weft_hierarchy ids;
    CHECK_EQUAL(weft_start(NULL), 0);
    CHECK_EQUAL(weft_set_categories("*"), 0);
    use_only_in_macros(3);
    CHECK_EQUAL(count_evaluations(), ALWAYS_EVALUATED);
    CHECK(!weft_to_traceparent(TRACE_HIERARCHY, header));
    CHECK(!weft_from_traceparent(header, &ids));
    weft_stop();
    return 0;
}
