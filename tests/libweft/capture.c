#include "capture.h"

#include <errno.h>

enum { MOST_EVENTS = 4096 };

static struct weft_trace_event events[MOST_EVENTS];
static size_t added, taken;
static _Alignas(max_align_t) char memory[1 << 20];
static size_t memory_used;

static void *keep(const void *bytes, size_t size) {
    char *copy = memory + memory_used;
    memory_used += (size / sizeof(max_align_t) + 1) * sizeof(max_align_t);
    CHECK(memory_used <= sizeof memory);
    copy[size] = '\0';
    return size > 0 ? memcpy(copy, bytes, size) : copy;
}

static void capture(void *context, const struct weft_trace_event *event) {
    CHECK(context == events && added < MOST_EVENTS && event->size == sizeof *event);
    struct weft_arg *args = keep(event->args, event->arg_count * sizeof *args);
    for (unsigned i = 0; i < event->arg_count; i++)
        if (args[i].type == WEFT_ARG_STRING || args[i].type == WEFT_ARG_BYTES)
            args[i].value.pointer = keep(args[i].value.pointer, args[i].size);
    struct weft_trace_event *copy = &events[added++];
    *copy = *event;
    copy->name = keep(event->name, strlen(event->name));
    copy->args = args;
    errno = EXDEV; // as a careless back end might
}

void start_backend(void (*event)(void *, const struct weft_trace_event *), void *context) {
    struct weft_backend backend = {.size = sizeof backend, .context = context, .event = event};
    struct weft_options options = {.size = sizeof options, .backend = &backend};
    CHECK_EQUAL(weft_start(&options), 0);
}

void capture_start(const char *categories) {
    weft_stop();
    added = taken = memory_used = 0;
    start_backend(capture, events);
    CHECK_EQUAL(weft_set_categories(categories), 0);
}

size_t capture_count(void) {
    return added;
}

const struct weft_trace_event *capture_take(enum weft_trace_kind kind, const char *name) {
    CHECK(taken < added);
    CHECK_TEXT(events[taken].name, name);
    CHECK_EQUAL(events[taken].kind, kind);
    return &events[taken++];
}
