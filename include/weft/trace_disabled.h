// trace_disabled.h: what trace.h comes to under -DWEFT_DISABLE. Nothing here is for programs to
// use.
//
// Arguments stay in code that never runs, so that they count as used and their types are checked.
// Everything acts as it does while tracing is off.
#ifndef WEFT_TRACE_H
#error "include <weft/trace.h> instead"
#endif

// Static, so as not to stand in for the library in the files of a program that do use it.
#define WEFT_INTERNAL_STUB static inline __attribute__((unused))

WEFT_INTERNAL_STUB struct weft_hierarchy weft_internal_hierarchy(void) {
    struct weft_hierarchy none = {0, 0, 0, 0};
    return none;
}

WEFT_INTERNAL_STUB int weft_start(const struct weft_options *options) {
    (void)options;
    return 0;
}

WEFT_INTERNAL_STUB void weft_stop(void) {}

WEFT_INTERNAL_STUB int weft_set_categories(const char *list) {
    (void)list;
    return 0;
}

WEFT_INTERNAL_STUB uint64_t weft_current_id(void) {
    return 0;
}

WEFT_INTERNAL_STUB bool weft_to_traceparent(struct weft_hierarchy ids,
                                            char text[WEFT_TRACEPARENT_SIZE]) {
    (void)ids;
    text[0] = '\0';
    return false;
}

WEFT_INTERNAL_STUB bool weft_from_traceparent(const char *text, struct weft_hierarchy *ids) {
    (void)text;
    *ids = weft_internal_hierarchy();
    return false;
}

WEFT_INTERNAL_STUB void weft_internal_set_result(int64_t result) {
    (void)result;
}

WEFT_INTERNAL_STUB void weft_internal_adopt(struct weft_hierarchy ids) {
    (void)ids;
}

__attribute__((format(printf, 1, 2))) WEFT_INTERNAL_STUB void weft_internal_log(const char *format,
                                                                                ...) {
    (void)format;
}

#define WEFT_INTERNAL_USE(item) (void)(item)
#define WEFT_INTERNAL_NEVER(category, ...) ((void)(0 && (__VA_ARGS__, (void)("" category ""), 0)))
#define WEFT_INTERNAL_EVENT(category, ...)                                                         \
    WEFT_INTERNAL_NEVER(category, WEFT_INTERNAL_EACH(WEFT_INTERNAL_USE, __VA_ARGS__)               \
                                      WEFT_INTERNAL_USE(WEFT_INTERNAL_FIRST(__VA_ARGS__, ~)))

#define WEFT_INTERNAL_SCOPED WEFT_INTERNAL_EVENT
#define WEFT_INTERNAL_ASYNC_START WEFT_INTERNAL_EVENT
#define WEFT_INTERNAL_ASYNC_END WEFT_INTERNAL_EVENT
#define WEFT_INTERNAL_INSTANT WEFT_INTERNAL_EVENT
#define WEFT_INTERNAL_COUNTER WEFT_INTERNAL_EVENT
#define WEFT_INTERNAL_SET_HIERARCHY weft_internal_adopt
#define WEFT_INTERNAL_FLOW(kind, ...) WEFT_INTERNAL_EVENT(__VA_ARGS__)
#define WEFT_INTERNAL_NAME(function, name) WEFT_INTERNAL_EVENT("", name)
#define WEFT_INTERNAL_LOG(category, level, ...)                                                    \
    WEFT_INTERNAL_NEVER(category, WEFT_INTERNAL_USE(level), weft_internal_log(__VA_ARGS__))
