// Forms that the first release's macros allow: a scope's is one declaration, TRACE_SET_RESULT is an
// expression, and a hierarchy has four members.
#ifdef WITH_COROUTINES
#include <coroutine>
#endif

#include "capture.h"

static_assert(sizeof(weft_hierarchy) == 4 * sizeof(uint64_t));

static void four_members() {
    capture_start(nullptr);
    weft_hierarchy ids = {3, 2, 1, 4};
    TRACE_SET_HIERARCHY(ids);
    auto [current, parent, root, root_high] = TRACE_HIERARCHY;
    CHECK(current == 3 && parent == 2 && root == 1 && root_high == 4);
}

template <class... Results> static void fold(Results... results) {
    TRACE_SCOPED("t", "right");
    (TRACE_SET_RESULT(results), ...);
    TRACE_SCOPED("t", "left");
    (..., TRACE_SET_RESULT(-results));
}

static void results_are_expressions() {
    capture_start(nullptr);
    fold(1, 2, 3);
    capture_take(WEFT_TRACE_BEGIN, "right");
    capture_take(WEFT_TRACE_BEGIN, "left");
    CHECK_EQUAL(capture_take(WEFT_TRACE_END, "left")->result, -3);
    CHECK_EQUAL(capture_take(WEFT_TRACE_END, "right")->result, 3);
}

#if defined __clang__ || !defined WITH_COROUTINES
extern "C" void scopes_are_declarations(bool is_wanted) {
    capture_start(nullptr);
    if (TRACE_SCOPED("t", "if", 1); is_wanted)
        CHECK_EQUAL(TRACE_CURRENT_ID, 1);
    for (TRACE_SCOPED("t", "for", 2); is_wanted; is_wanted = false)
        CHECK_EQUAL(TRACE_CURRENT_ID, 2);
    switch (TRACE_SET_HIERARCHY(weft_hierarchy{3, 0, 3, 0}); 0) {
    default:
        [] {
            TRACE_SCOPED("t", "lambda", 4);
            CHECK_IDS(TRACE_HIERARCHY, 3, 3, 4);
        }();
    }
    if (is_wanted)
        TRACE_SCOPED("t", "then");
    else
        TRACE_SCOPED("t", "else");
    CHECK_EQUAL(TRACE_CURRENT_ID, 0);
    const char *const names[] = {"if", "for", "lambda", "else"};
    for (const char *name : names) {
        capture_take(WEFT_TRACE_BEGIN, name);
        capture_take(WEFT_TRACE_END, name);
    }
}
#endif

int main() {
    four_members();
    results_are_expressions();
#if defined __clang__ || !defined WITH_COROUTINES
    scopes_are_declarations(true);
#endif
}
