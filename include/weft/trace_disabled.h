// trace_disabled.h: what trace.h comes to under -DWEFT_DISABLE. Nothing here is for programs to
// use.
//
// Arguments stay in code that never runs, so that they count as used and their types are checked.
// Everything acts as it does while tracing is off. The functions are static, so as not to stand in
// for the library in the files of a program that do use it.
#ifndef WEFT_TRACE_H
#error "include <weft/trace.h> instead"
#endif

// What TRACE_SET_HIERARCHY has put in force. Weak, so there is one in a program.
WEFT_INTERNAL_LINKAGE __thread struct weft_hierarchy weft_internal_adopted
    __attribute__((visibility("default")));
__attribute__((weak)) __thread struct weft_hierarchy weft_internal_adopted;

// Only the library can tell the coroutines and fibres of a thread apart. So once the program shows
// that it has some, no ids are handed on, rather than those of another request.
WEFT_INTERNAL_LINKAGE bool weft_internal_has_strands __attribute__((visibility("default")));
__attribute__((weak)) bool weft_internal_has_strands;

WEFT_INTERNAL_LOCAL void weft_internal_note_strands(void) {
    if (!__atomic_load_n(&weft_internal_has_strands, __ATOMIC_RELAXED))
        __atomic_store_n(&weft_internal_has_strands, true, __ATOMIC_RELAXED);
}

WEFT_INTERNAL_LOCAL struct weft_hierarchy weft_internal_hierarchy(void) {
    const struct weft_hierarchy none = {0, 0, 0, 0};
    return __atomic_load_n(&weft_internal_has_strands, __ATOMIC_RELAXED) ? none
                                                                         : weft_internal_adopted;
}

struct weft_internal_adoption {
    struct weft_hierarchy outer;
    uint64_t id;
};

WEFT_INTERNAL_LOCAL struct weft_internal_adoption weft_internal_adopt(struct weft_hierarchy ids) {
    struct weft_internal_adoption adoption = {weft_internal_adopted, ids.current};
    weft_internal_adopted = ids;
    return adoption;
}

WEFT_INTERNAL_LOCAL void weft_internal_restore(const struct weft_internal_adoption *adoption) {
    if (weft_internal_adopted.current != adoption->id)
        weft_internal_note_strands();
    weft_internal_adopted = adoption->outer;
}

WEFT_INTERNAL_LOCAL int weft_start(const struct weft_options *options) {
    (void)options;
    return 0;
}

WEFT_INTERNAL_LOCAL void weft_stop(void) {}

WEFT_INTERNAL_LOCAL int weft_set_categories(const char *list) {
    (void)list;
    return 0;
}

WEFT_INTERNAL_LOCAL uint64_t weft_current_id(void) {
    return weft_internal_hierarchy().current;
}

WEFT_INTERNAL_LOCAL bool weft_to_traceparent(struct weft_hierarchy ids,
                                             char text[WEFT_TRACEPARENT_SIZE]) {
    const uint8_t flags = weft_internal_take_flags(&ids);
    return weft_internal_to_traceparent(ids, flags, text);
}

WEFT_INTERNAL_LOCAL bool weft_from_traceparent(const char *text, struct weft_hierarchy *ids) {
    return weft_internal_from_traceparent(text, ids);
}

__attribute__((format(printf, 1, 2))) WEFT_INTERNAL_LOCAL void weft_internal_log(const char *format,
                                                                                 ...) {
    (void)format;
}

#define WEFT_INTERNAL_USE(item) (void)(item)
#define WEFT_INTERNAL_NEVER(category, ...)                                                         \
    ((void)(0 && (__VA_ARGS__, (void)WEFT_INTERNAL_CATEGORY(category), 0)))
#define WEFT_INTERNAL_EVENT(kind, category, ...)                                                   \
    WEFT_INTERNAL_NEVER(category, WEFT_INTERNAL_EACH(WEFT_INTERNAL_USE, __VA_ARGS__)               \
                                      WEFT_INTERNAL_USE(WEFT_INTERNAL_FIRST(__VA_ARGS__, ~)))

#define WEFT_INTERNAL_SCOPED(...) WEFT_INTERNAL_EVENT(~, __VA_ARGS__)
#define WEFT_INTERNAL_DEFAULT_SCOPED(...)                                                          \
    WEFT_INTERNAL_EVENT(~, WEFT_INTERNAL_FIRST(__VA_ARGS__, ~), __VA_ARGS__)
#define WEFT_INTERNAL_ASYNC_START WEFT_INTERNAL_SCOPED
#define WEFT_INTERNAL_ASYNC_END WEFT_INTERNAL_SCOPED
#define WEFT_INTERNAL_INSTANT WEFT_INTERNAL_SCOPED
#define WEFT_INTERNAL_COUNTER WEFT_INTERNAL_SCOPED
#define WEFT_INTERNAL_FLOW WEFT_INTERNAL_EVENT
#define WEFT_INTERNAL_SET_HIERARCHY(...)                                                           \
    __attribute__((cleanup(weft_internal_restore), unused)) const struct weft_internal_adoption    \
    WEFT_INTERNAL_JOIN(weft_internal_scope_, __COUNTER__) =                                        \
        weft_internal_adopt(WEFT_INTERNAL_HIERARCHY(__VA_ARGS__))
#define WEFT_INTERNAL_SET_RESULT(result) WEFT_INTERNAL_USE(WEFT_INTERNAL_NUMBER(int64_t, result))
#define WEFT_INTERNAL_RESUMED() weft_internal_note_strands()
#define WEFT_INTERNAL_NAME(function, name) WEFT_INTERNAL_SCOPED("", name)
#define WEFT_INTERNAL_LOG(category, level, ...)                                                    \
    WEFT_INTERNAL_NEVER(category, WEFT_INTERNAL_USE(level), weft_internal_log(__VA_ARGS__))
