// The rules for ids and results, and W3C traceparent.
#include <pthread.h>
#include <setjmp.h>

#include "capture.h"

static void nested_spans(void) {
    capture_start(NULL);
    CHECK_IDS(TRACE_HIERARCHY, 0, 0, 0);
    {
        TRACE_SCOPED("t", "outer", 7);
        CHECK_IDS(TRACE_HIERARCHY, 7, 0, 7);
        TRACE_SCOPED("t", "middle", 8);
        CHECK_IDS(TRACE_HIERARCHY, 7, 7, 8);
        TRACE_SCOPED("t", "inner", 9);
        CHECK_IDS(TRACE_HIERARCHY, 7, 8, 9);
        CHECK_EQUAL(TRACE_CURRENT_ID, 9);
        CHECK_EQUAL(TRACE_ROOT_ID, 7);
    }
    CHECK_EQUAL(weft_current_id(), 0);
    CHECK_IDS(capture_take(WEFT_TRACE_BEGIN, "outer")->ids, 7, 0, 7);
    CHECK_IDS(capture_take(WEFT_TRACE_BEGIN, "middle")->ids, 7, 7, 8);
    CHECK_IDS(capture_take(WEFT_TRACE_BEGIN, "inner")->ids, 7, 8, 9);
    CHECK_IDS(capture_take(WEFT_TRACE_END, "inner")->ids, 7, 8, 9);
}

static struct weft_hierarchy ids_of_span(uint64_t id, uint64_t parent, uint64_t root) {
    TRACE_SCOPED("t", "span", id, parent, root);
    return TRACE_HIERARCHY;
}

static void given_ids(void) {
    const uint64_t unset = TRACE_UNSET_ID;
    capture_start(NULL);
    CHECK_IDS(ids_of_span(5, 4, 3), 3, 4, 5);
    CHECK_IDS(ids_of_span(5, 4, unset), 4, 4, 5);
    CHECK_IDS(ids_of_span(5, unset, 3), 3, 0, 5);
    CHECK_IDS(ids_of_span(5, unset, unset), 5, 0, 5);
    TRACE_SCOPED("t", "around", ((struct weft_hierarchy){.current = 20, .parent = 19, .root = 18}));
    CHECK_IDS(TRACE_HIERARCHY, 18, 19, 20);
    CHECK_IDS(ids_of_span(5, 4, unset), 18, 4, 5);
    CHECK_IDS(ids_of_span(5, unset, 3), 3, 20, 5);
    CHECK_IDS(ids_of_span(5, 0, unset), 5, 0, 5);
    struct weft_hierarchy first = ids_of_span(unset, 4, 3), second = ids_of_span(unset, 4, 3);
    CHECK(first.current != second.current);
    CHECK((int64_t)first.current > UINT32_MAX);
}

static void adoption(void) {
    capture_start(NULL);
    TRACE_SCOPED("t", "local", 1);
    {
        TRACE_SET_HIERARCHY((struct weft_hierarchy){.current = 12, .parent = 11, .root = 10});
        CHECK_IDS(TRACE_HIERARCHY, 10, 11, 12);
        CHECK_EQUAL(capture_count(), 1);
        CHECK_IDS(ids_of_span(13, TRACE_UNSET_ID, TRACE_UNSET_ID), 10, 12, 13);
        TRACE_SET_HIERARCHY((struct weft_hierarchy){0});
        CHECK_IDS(ids_of_span(14, TRACE_UNSET_ID, TRACE_UNSET_ID), 14, 0, 14);
    }
    CHECK_IDS(TRACE_HIERARCHY, 1, 0, 1);
}

static void results(void) {
    capture_start(NULL);
    {
        TRACE_SCOPED("t", "outer");
        TRACE_SCOPED("t", "inner");
        TRACE_SET_RESULT(1);
        TRACE_ASYNC_START("t", "async");
        TRACE_SET_RESULT(INT64_MIN);
    }
    TRACE_SET_RESULT(3);
    capture_take(WEFT_TRACE_BEGIN, "outer");
    capture_take(WEFT_TRACE_BEGIN, "inner");
    capture_take(WEFT_TRACE_ASYNC_BEGIN, "async");
    CHECK_EQUAL(capture_take(WEFT_TRACE_END, "inner")->result, INT64_MIN);
    CHECK_EQUAL(capture_take(WEFT_TRACE_END, "outer")->result, 0);
}

static void fail_with(int result) {
    TRACE_SET_RESULT(result);
}

// Nests spans of random categories. Each has its id for a result, set before or after its children.
static void nest_at_random(unsigned *seed, uint64_t *next_id, int depth);

static void fill_span(unsigned *seed, uint64_t *next_id, int depth) {
    int id = (int)(*next_id)++;
    bool is_early = rand_r(seed) % 2;
    if (is_early)
        TRACE_SET_RESULT(id);
    for (int children = depth ? rand_r(seed) % 3 : 0; children > 0; children--)
        nest_at_random(seed, next_id, depth - 1);
    if (!is_early)
        fail_with(id);
}

static void nest_at_random(unsigned *seed, uint64_t *next_id, int depth) {
    if (rand_r(seed) % 2) {
        TRACE_SCOPED("on", "span", *next_id);
        TRACE_ASYNC_START("off", "async");
        fill_span(seed, next_id, depth);
    } else {
        TRACE_SCOPED("off", "span", *next_id);
        fill_span(seed, next_id, depth);
    }
}

static void check_result_is_id(void *ends, const struct weft_trace_event *event) {
    if (event->kind != WEFT_TRACE_END)
        return;
    CHECK_EQUAL(event->result, event->ids.current);
    ++*(int *)ends;
}

static void a_span_that_is_off_keeps_its_result(void) {
    int ends = 0;
    weft_stop();
    start_backend(check_result_is_id, &ends);
    CHECK_EQUAL(weft_set_categories("on"), 0);
    for (unsigned seed = 0; seed < 200; seed++)
        nest_at_random(&(unsigned){seed}, &(uint64_t){1}, 6);
    CHECK(ends > 200);
    weft_stop();
}

static void a_span_may_begin_earlier(void) {
    capture_start(NULL);
    uint64_t queued_at = weft_now() - 5000000;
    TRACE_SCOPED("t", "worker", 1);
    {
        TRACE_SCOPED("t", "queued", 2, TRACE_SINCE(queued_at));
        CHECK_IDS(TRACE_HIERARCHY, 1, 1, 2);
        TRACE_SET_RESULT(7);
        TRACE_ASYNC_END("t", 2, 8); // which is not for scoped spans
    }
    { TRACE_SCOPED("t", "not yet", TRACE_SINCE(UINT64_MAX)); }
    capture_take(WEFT_TRACE_BEGIN, "worker");
    CHECK_EQUAL(capture_take(WEFT_TRACE_BEGIN, "queued")->time, queued_at);
    const struct weft_trace_event *end = capture_take(WEFT_TRACE_END, "queued");
    CHECK_EQUAL(end->duration, end->time - queued_at);
    CHECK_EQUAL(end->result, 7);
    CHECK(capture_take(WEFT_TRACE_BEGIN, "not yet")->time <= weft_now());
}

static void start_packet(const char *name, uint64_t number) {
    TRACE_ASYNC_START("net", name, number);
}

static void async_spans(void) {
    capture_start(NULL);
    start_packet("first", 1);
    start_packet("second", 2);
    { TRACE_ASYNC_START("disk", "block", 1); }
    TRACE_ASYNC_END("net", 1, 10);
    start_packet("again", 1);
    TRACE_ASYNC_END("net", 2, 20);
    TRACE_ASYNC_END("disk", 1, 30);
    TRACE_ASYNC_END("net", 1, 40);
    TRACE_ASYNC_END("net", 1, 50); // nothing is open
    CHECK_EQUAL(capture_count(), 8);
    CHECK_IDS(capture_take(WEFT_TRACE_ASYNC_BEGIN, "first")->ids, 1, 0, 1);
    CHECK_IDS(capture_take(WEFT_TRACE_ASYNC_BEGIN, "second")->ids, 2, 0, 2);
    capture_take(WEFT_TRACE_ASYNC_BEGIN, "block");
    CHECK_EQUAL(capture_take(WEFT_TRACE_ASYNC_END, "first")->result, 10);
    capture_take(WEFT_TRACE_ASYNC_BEGIN, "again");
    CHECK_EQUAL(capture_take(WEFT_TRACE_ASYNC_END, "second")->result, 20);
    CHECK_EQUAL(capture_take(WEFT_TRACE_ASYNC_END, "block")->result, 30);
    CHECK_EQUAL(capture_take(WEFT_TRACE_ASYNC_END, "again")->result, 40);
}

static void packet_zero_ends(void) {
    capture_start(NULL);
    start_packet("zero", 0);
    { TRACE_ASYNC_START("net", "no id", TRACE_HIERARCHY); }
    TRACE_ASYNC_END("net", 0, 5);
    capture_take(WEFT_TRACE_ASYNC_BEGIN, "zero");
    CHECK(capture_take(WEFT_TRACE_ASYNC_BEGIN, "no id")->ids.current != 0);
    CHECK_EQUAL(capture_take(WEFT_TRACE_ASYNC_END, "zero")->result, 5);
}

static jmp_buf landing;

static void jump_out(void) {
    TRACE_SCOPED("t", "skipped");
    longjmp(landing, 1);
}

static void outer_end_ends_what_was_skipped(void) {
    capture_start(NULL);
    {
        TRACE_SCOPED("t", "outer");
        if (setjmp(landing) == 0)
            jump_out();
    }
    CHECK_EQUAL(TRACE_CURRENT_ID, 0);
    capture_take(WEFT_TRACE_BEGIN, "outer");
    capture_take(WEFT_TRACE_BEGIN, "skipped");
    capture_take(WEFT_TRACE_END, "skipped");
    capture_take(WEFT_TRACE_END, "outer");
}

static void recurse(uint64_t id, uint64_t deepest) {
    TRACE_SCOPED("t", "level", id);
    if (id < deepest)
        recurse(id + 1, deepest);
    CHECK_IDS(TRACE_HIERARCHY, 1, id - 1, id);
}

static void deep_stack(void) {
    capture_start(NULL);
    recurse(1, 1000);
    CHECK_EQUAL(capture_count(), 2000);
}

#define TRACE_ID "4bf92f3577b34da6a3ce929d0e0e4736"
#define PARENT_ID "00f067aa0ba902b7"

static void foreign_root_passes_through(void) {
    capture_start(NULL);
    struct weft_hierarchy ids;
    char text[WEFT_TRACEPARENT_SIZE];
    CHECK(!weft_to_traceparent(TRACE_HIERARCHY, text));
    CHECK_TEXT(text, "");
    CHECK(weft_from_traceparent("00-" TRACE_ID "-" PARENT_ID "-01", &ids));
    CHECK_EQUAL(ids.root_high, 0x4bf92f3577b34da6);
    TRACE_SET_HIERARCHY(ids);
    TRACE_SCOPED("t", "handle", 0xabc);
    CHECK_IDS(TRACE_HIERARCHY, 0xa3ce929d0e0e4736, 0x00f067aa0ba902b7, 0xabc);
    CHECK(weft_to_traceparent(TRACE_HIERARCHY, text));
    CHECK_TEXT(text, "00-" TRACE_ID "-0000000000000abc-01");
}

static void check_header(const char *wanted) {
    char text[WEFT_TRACEPARENT_SIZE];
    CHECK_EQUAL(weft_to_traceparent(TRACE_HIERARCHY, text), wanted[0] != '\0');
    CHECK_TEXT(text, wanted);
}

static void serve(const char *header, const char *onward) {
    struct weft_hierarchy ids;
    weft_from_traceparent(header, &ids);
    TRACE_SET_HIERARCHY(ids);
    TRACE_SCOPED("t", "serve");
    TRACE_SCOPED("t", "call", 0xabc);
    check_header(onward);
}

static void a_context_passes_through_untraced(void) {
    const char *header = "00-" TRACE_ID "-" PARENT_ID "-02";
    serve(header, header);
    check_header("");
    serve("not valid", "");
}

static void flags_pass_through(void) {
    capture_start(NULL);
    serve("00-" TRACE_ID "-" PARENT_ID "-00", "00-" TRACE_ID "-0000000000000abc-00");
    serve("00-" TRACE_ID "-" PARENT_ID "-03", "00-" TRACE_ID "-0000000000000abc-03");
    serve("00-" TRACE_ID "-" PARENT_ID "-01", "00-" TRACE_ID "-0000000000000abc-01");
    {
        TRACE_SCOPED("t", "own", 7);
        check_header("00-00000000000000000000000000000007-0000000000000007-01");
    }
    capture_start("other");
    a_context_passes_through_untraced();
    weft_stop();
    a_context_passes_through_untraced();
}

static void flags_stay_with_their_trace(void) {
    struct weft_hierarchy ids;
    char text[WEFT_TRACEPARENT_SIZE];
    CHECK(weft_from_traceparent("00-" TRACE_ID "-" PARENT_ID "-00", &ids));
    for (int round = 0; round < 2; round++) {
        ids.current = ids.root = 7;
        ids.parent = ids.root_high = 0;
        CHECK(weft_to_traceparent(ids, text));
        CHECK_TEXT(text, "00-00000000000000000000000000000007-0000000000000007-01");
        memset(&ids, 0xa5, sizeof ids); // as if it had no initializer
    }
}

static void flags_are_no_parent(void) {
    capture_start(NULL);
    struct weft_hierarchy ids;
    CHECK(weft_from_traceparent("00-" TRACE_ID "-0000000000000009-00", &ids));
    {
        TRACE_SCOPED("t", "same", ids);
        CHECK_IDS(TRACE_HIERARCHY, ids.root, 0, 9);
        CHECK_IDS(capture_take(WEFT_TRACE_BEGIN, "same")->ids, ids.root, 0, 9);
        check_header("00-" TRACE_ID "-0000000000000009-00");
    }
    struct weft_hierarchy child = {10, ids.current, ids.root, ids.root_high};
    TRACE_SCOPED("t", "child", child);
    check_header("00-" TRACE_ID "-000000000000000a-00");
    TRACE_SCOPED("t", "other trace", 7, 0);
    check_header("00-00000000000000000000000000000007-0000000000000007-01");
}

enum { QUEUED = 2000 };

static void write_header(char text[WEFT_TRACEPARENT_SIZE], unsigned span, unsigned request) {
    snprintf(text, WEFT_TRACEPARENT_SIZE, "00-" TRACE_ID "-%016x-%02x", span, request % 256);
}

static void *drain_queue(void *queue) {
    for (unsigned i = 0; i < QUEUED; i++) {
        char wanted[WEFT_TRACEPARENT_SIZE];
        write_header(wanted, 2 * QUEUED + i, i);
        TRACE_SET_HIERARCHY(((struct weft_hierarchy *)queue)[i]);
        TRACE_SCOPED("t", "work", 2 * QUEUED + i);
        check_header(wanted);
    }
    return NULL;
}

static void ignore_event(void *context, const struct weft_trace_event *event) {
    (void)context;
    (void)event;
}

// Requests of one trace have different flags, and their spans have ended before a worker has them.
static void flags_wait_in_a_queue(void) {
    static struct weft_hierarchy queue[QUEUED];
    const struct weft_backend backend = {.size = sizeof backend, .event = ignore_event};
    weft_stop();
    CHECK_EQUAL(
        weft_start(&(struct weft_options){sizeof(struct weft_options), .backend = &backend}), 0);
    for (unsigned i = 0; i < QUEUED; i++) {
        char header[WEFT_TRACEPARENT_SIZE];
        write_header(header, 1 + i, i);
        CHECK(weft_from_traceparent(header, &queue[i]));
        TRACE_SET_HIERARCHY(queue[i]);
        TRACE_SCOPED("t", "accept");
        TRACE_SCOPED("t", "enqueue");
        queue[i] = TRACE_HIERARCHY;
    }
    pthread_t worker;
    CHECK_EQUAL(pthread_create(&worker, NULL, drain_queue, queue), 0);
    pthread_join(worker, NULL);
}

static void traceparent_syntax(void) {
    static const struct {
        const char *text;
        bool valid;
    } cases[] = {
        {"00-" TRACE_ID "-" PARENT_ID "-00", true},
        {" \t00-" TRACE_ID "-" PARENT_ID "-09 ", true},
        {"00-ffffffffffffffffffffffffffffffff-ffffffffffffffff-ff", true},
        {"00-00000000000000010000000000000000-" PARENT_ID "-01", true},
        {"cc-" TRACE_ID "-" PARENT_ID "-01", true},
        {"cc-" TRACE_ID "-" PARENT_ID "-01-more", true},
        {"cc-" TRACE_ID "-" PARENT_ID "-01.more", false},
        {"00-" TRACE_ID "-" PARENT_ID "-01-more", false},
        {"ff-" TRACE_ID "-" PARENT_ID "-01", false},
        {"00-00000000000000000000000000000000-" PARENT_ID "-01", false},
        {"00-" TRACE_ID "-0000000000000000-01", false},
        {"00-" TRACE_ID "-00F067AA0BA902B7-01", false},
        {"00-" TRACE_ID "0-" PARENT_ID "-01", false},
        {"00-" TRACE_ID "-" PARENT_ID "-1", false},
        {"00-" TRACE_ID, false},
        {"", false},
        {NULL, false},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct weft_hierarchy ids = {1, 1, 1, 1};
        if (weft_from_traceparent(cases[i].text, &ids) != cases[i].valid)
            CHECK_FAILED("case %zu", i);
        CHECK_EQUAL(ids.current != 0, cases[i].valid);
    }
}

int main(void) {
    a_context_passes_through_untraced();
    nested_spans();
    given_ids();
    adoption();
    results();
    a_span_that_is_off_keeps_its_result();
    a_span_may_begin_earlier();
    async_spans();
    packet_zero_ends();
    outer_end_ends_what_was_skipped();
    deep_stack();
    foreign_root_passes_through();
    flags_pass_through();
    flags_stay_with_their_trace();
    flags_are_no_parent();
    flags_wait_in_a_queue();
    traceparent_syntax();
    return 0;
}
