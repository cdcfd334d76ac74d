// Categories, options, and scopes that outlive a session.
#include <errno.h>

#include "capture.h"

enum { NET = 1, DB = 2, DB_POOL = 4, UI = 8 };

// Gives the set of categories that are on.
static int probe(void) {
    int on = 0;
    TRACE_COUNTER("net", "probe", on |= NET);
    TRACE_COUNTER("db", "probe", on |= DB);
    TRACE_COUNTER("db.pool", "probe", on |= DB_POOL);
    TRACE_COUNTER("ui", "probe", on |= UI);
    return on;
}

static void category_lists(void) {
    static const struct {
        const char *list;
        int on;
    } cases[] = {
        {NULL, NET | DB | DB_POOL | UI},
        {"net,db*,-db.pool", NET | DB},
        {"-db.pool,db*", DB},
        {"", NET | DB | DB_POOL | UI},
        {"db", DB},
        {"-db*", NET | UI},
        {"-*", 0},
        {" ui , net,,", NET | UI},
        {"*o*l,n*e*t*", NET | DB_POOL},
        {"ne,nett", 0},
    };
    capture_start(NULL);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        CHECK_EQUAL(weft_set_categories(cases[i].list), 0);
        CHECK_EQUAL(probe(), cases[i].on);
    }
    weft_stop();
    CHECK_EQUAL(weft_set_categories("*"), 0);
    CHECK_EQUAL(probe(), 0);
}

static bool is_not_named(void *name, const char *category) {
    TRACE_INSTANT("nested", "in the test for a category"); // must not deadlock
    return strcmp(category, name) != 0;
}

static void ignore(void *context, const struct weft_trace_event *event) {
    (void)context;
    (void)event;
}

static void backend_chooses_categories(void) {
    char refused[8] = "db";
    struct weft_backend backend = {sizeof backend, refused, is_not_named, ignore};
    struct weft_options options = {
        .size = sizeof options, .categories = "-ui", .backend = &backend};
    CHECK_EQUAL(weft_start(&options), 0);
    CHECK_EQUAL(probe(), NET | DB_POOL);
    memcpy(refused, "net", sizeof "net");
    CHECK_EQUAL(weft_set_categories(NULL), 0);
    CHECK_EQUAL(probe(), DB | DB_POOL | UI);
    weft_stop();
}

static void bad_options(void) {
    struct weft_backend backend = {.size = sizeof backend};
    struct {
        struct weft_options known;
        uint64_t newer;
    } options = {{.size = sizeof options, .backend = &backend}, 0};
    errno = EDOM;
    CHECK_EQUAL(weft_start(&options.known), EINVAL);
    backend.event = ignore;
    CHECK_EQUAL(weft_start(&options.known), 0);
    CHECK_EQUAL(weft_start(&options.known), EBUSY);
    weft_stop();
    weft_stop();
    options.newer = 1;
    CHECK_EQUAL(weft_start(&options.known), EINVAL);
    CHECK_EQUAL(weft_start(&(struct weft_options){0}), EINVAL);
    const size_t size = sizeof(struct weft_options);
    CHECK_EQUAL(weft_start(&(struct weft_options){.size = size, .ring_size = 100}), EINVAL);
    CHECK_EQUAL(weft_start(&(struct weft_options){.size = size, .path = "missing/a.fxt"}), ENOENT);
    CHECK_EQUAL(probe(), 0);
    CHECK_EQUAL(errno, EDOM);
}

static void span_ends_though_its_category_is_off(void) {
    capture_start(NULL);
    {
        TRACE_SCOPED("net", "span");
        weft_set_categories("db");
    }
    capture_take(WEFT_TRACE_BEGIN, "span");
    capture_take(WEFT_TRACE_END, "span");
}

static void scope_outlives_its_session(void) {
    capture_start(NULL);
    {
        TRACE_SCOPED("t", "old", 1);
        TRACE_ASYNC_START("t", "old async", 2);
        weft_stop();
        CHECK_IDS(TRACE_HIERARCHY, 0, 0, 0);
        capture_start(NULL);
        TRACE_ASYNC_END("t", 2, 0);
        TRACE_SCOPED("t", "new", 3);
    }
    CHECK_EQUAL(capture_count(), 2);
    CHECK_IDS(capture_take(WEFT_TRACE_BEGIN, "new")->ids, 1, 2, 3);
    CHECK_EQUAL(TRACE_CURRENT_ID, 0);
    weft_stop();
}

static void trace_again(void *calls, const struct weft_trace_event *event) {
    ++*(int *)calls;
    if (event->kind == WEFT_TRACE_INSTANT) {
        CHECK_EQUAL(event->ids.current, 6);
        TRACE_INSTANT("t", "from the back end");
    }
}

static void backend_may_trace_without_endless_recursion(void) {
    int calls = 0;
    start_backend(trace_again, &calls);
    TRACE_SCOPED("t", "span", 6);
    TRACE_INSTANT("t", "from the program");
    CHECK(calls > 2 && calls < 10);
    weft_stop();
}

int main(void) {
    category_lists();
    backend_chooses_categories();
    bad_options();
    span_ends_though_its_category_is_off();
    scope_outlives_its_session();
    backend_may_trace_without_endless_recursion();
    return 0;
}
