// Built with -DWEFT_DISABLE, without optimization and without libweft.
#include <ucontext.h>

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

static void hand_on(const char *header) {
    char onward[WEFT_TRACEPARENT_SIZE];
    struct weft_hierarchy ids;
    CHECK(weft_from_traceparent(header, &ids));
    TRACE_SET_HIERARCHY(ids);
    TRACE_DEFAULT_SCOPED("t", TRACE_SINCE(weft_now()));
    CHECK(weft_to_traceparent(TRACE_HIERARCHY, onward));
    CHECK_TEXT(onward, header);
}

static ucontext_t scheduler, fibres[2];
static bool says_resumed;

static void request(int number) {
    struct weft_hierarchy ids = {(uint64_t)number + 1, 0, 1, 0};
    TRACE_SET_HIERARCHY(ids);
    swapcontext(&fibres[number], &scheduler);
    if (says_resumed) {
        TRACE_RESUMED();
        CHECK(TRACE_CURRENT_ID == 0 || TRACE_CURRENT_ID == ids.current);
    }
}

static void make_fibre(int number) {
    static char stacks[2][64 * 1024];
    getcontext(&fibres[number]);
    fibres[number].uc_stack.ss_sp = stacks[number];
    fibres[number].uc_stack.ss_size = sizeof stacks[number];
    fibres[number].uc_link = &scheduler;
    makecontext(&fibres[number], (void (*)(void))request, 1, number);
}

static void interleave(void) {
    make_fibre(0);
    make_fibre(1);
    swapcontext(&scheduler, &fibres[0]);
    swapcontext(&scheduler, &fibres[1]);
    swapcontext(&scheduler, &fibres[0]);
    swapcontext(&scheduler, &fibres[1]);
    CHECK_EQUAL(TRACE_CURRENT_ID, 0);
}

int main(int count, char **args) {
    char header[WEFT_TRACEPARENT_SIZE];
    struct weft_hierarchy ids;
    CHECK_EQUAL(weft_start(NULL), 0);
    CHECK_EQUAL(weft_set_categories("*"), 0);
    use_only_in_macros(3);
    CHECK_EQUAL(count_evaluations(), ALWAYS_EVALUATED);
    hand_on("00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-00");
    CHECK(!weft_to_traceparent(TRACE_HIERARCHY, header));
    CHECK(!weft_from_traceparent(header, &ids));
    says_resumed = count > 1 && strcmp(args[1], "resumed") == 0;
    interleave();
    weft_stop();
    return 0;
}
