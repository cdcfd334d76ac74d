// trace_internal.h: how the macros of trace.h work. Nothing here is for programs to use.
//
// Each macro has a static call site, whose first word says whether it is on. A site starts out
// "new", which is not zero, so that its first run asks the library. A scope whose category is off
// while tracing is on is "muted": it records nothing, but keeps its result from the span around it.
// Any higher value means on: with user_events, it is the kernel that sets a bit there. A macro that
// lasts for a scope keeps only a token in its variable; the library has the rest.
#ifndef WEFT_TRACE_H
#error "include <weft/trace.h> instead"
#endif

// ---- What C and C++ spell differently ----

#ifdef __cplusplus
#define WEFT_INTERNAL_LINKAGE extern "C"
#define WEFT_INTERNAL_INLINE inline __attribute__((always_inline, no_instrument_function))
#define WEFT_INTERNAL_NULL nullptr
#define WEFT_INTERNAL_CAST(type, value) weft_internal_cast<type>(value)
#define WEFT_INTERNAL_CONSTANT(name, value) constexpr bool name = (value)
template <class To, class From> WEFT_INTERNAL_INLINE To weft_internal_cast(From value) {
    return static_cast<To>(value);
}
#else
#define WEFT_INTERNAL_LINKAGE extern
#define WEFT_INTERNAL_INLINE                                                                       \
    static inline __attribute__((always_inline, no_instrument_function, unused))
#define WEFT_INTERNAL_NULL NULL
#define WEFT_INTERNAL_CAST(type, value) ((type)(value))
#define WEFT_INTERNAL_CONSTANT(name, value) enum { name = (value) }
#endif

#define WEFT_INTERNAL_API WEFT_INTERNAL_LINKAGE __attribute__((visibility("default"), nothrow))

// ---- A macro's variable part: the name, then up to 14 items ----

#define WEFT_INTERNAL_PASTE(a, b) a##b
#define WEFT_INTERNAL_JOIN(a, b) WEFT_INTERNAL_PASTE(a, b)
#define WEFT_INTERNAL_FIRST(first, ...) first
#define WEFT_INTERNAL_PICK(name, a, b, c, d, e, f, g, h, i, j, k, l, m, n, count, ...) count
#define WEFT_INTERNAL_COUNT(...)                                                                   \
    WEFT_INTERNAL_PICK(__VA_ARGS__, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0, ~)

// Expands to `f(item),` for each item after the name.
#define WEFT_INTERNAL_EACH(f, ...)                                                                 \
    WEFT_INTERNAL_JOIN(WEFT_INTERNAL_EACH_, WEFT_INTERNAL_COUNT(__VA_ARGS__))(f, __VA_ARGS__)
#define WEFT_INTERNAL_EACH_0(f, done)
#define WEFT_INTERNAL_EACH_1(f, done, x) f(x),
#define WEFT_INTERNAL_EACH_2(f, done, x, ...) f(x), WEFT_INTERNAL_EACH_1(f, ~, __VA_ARGS__)
#define WEFT_INTERNAL_EACH_3(f, done, x, ...) f(x), WEFT_INTERNAL_EACH_2(f, ~, __VA_ARGS__)
#define WEFT_INTERNAL_EACH_4(f, done, x, ...) f(x), WEFT_INTERNAL_EACH_3(f, ~, __VA_ARGS__)
#define WEFT_INTERNAL_EACH_5(f, done, x, ...) f(x), WEFT_INTERNAL_EACH_4(f, ~, __VA_ARGS__)
#define WEFT_INTERNAL_EACH_6(f, done, x, ...) f(x), WEFT_INTERNAL_EACH_5(f, ~, __VA_ARGS__)
#define WEFT_INTERNAL_EACH_7(f, done, x, ...) f(x), WEFT_INTERNAL_EACH_6(f, ~, __VA_ARGS__)
#define WEFT_INTERNAL_EACH_8(f, done, x, ...) f(x), WEFT_INTERNAL_EACH_7(f, ~, __VA_ARGS__)
#define WEFT_INTERNAL_EACH_9(f, done, x, ...) f(x), WEFT_INTERNAL_EACH_8(f, ~, __VA_ARGS__)
#define WEFT_INTERNAL_EACH_10(f, done, x, ...) f(x), WEFT_INTERNAL_EACH_9(f, ~, __VA_ARGS__)
#define WEFT_INTERNAL_EACH_11(f, done, x, ...) f(x), WEFT_INTERNAL_EACH_10(f, ~, __VA_ARGS__)
#define WEFT_INTERNAL_EACH_12(f, done, x, ...) f(x), WEFT_INTERNAL_EACH_11(f, ~, __VA_ARGS__)
#define WEFT_INTERNAL_EACH_13(f, done, x, ...) f(x), WEFT_INTERNAL_EACH_12(f, ~, __VA_ARGS__)
#define WEFT_INTERNAL_EACH_14(f, done, x, ...) f(x), WEFT_INTERNAL_EACH_13(f, ~, __VA_ARGS__)

#include "trace_values.h"

#if defined WEFT_DISABLE || defined WEFT_INTERNAL_LIBRARY
#include "trace_traceparent.h"
#endif

#ifdef WEFT_DISABLE
#include "trace_disabled.h"
#else

#include "trace_coroutines.h"

// ---- Call sites ----

enum { WEFT_INTERNAL_OFF, WEFT_INTERNAL_NEW, WEFT_INTERNAL_MUTED, WEFT_INTERNAL_ON = 4 };

struct weft_internal_site {
    uint32_t state;
    unsigned line;
    const char *category, *name, *file; // the first two are null if they are made at run time
    bool *unloaded;                     // stands for the executable or library that has the site
    struct weft_internal_site *next;    // the library's list
    const void *copy;                   // the library's copy of the above
    enum weft_trace_kind kind;
    bool is_watched;                // by the kernel
    bool is_outermost_in_coroutine; // and so at least muted, or its later macros would find
                                    // another's
};

// Gives the site's state.
WEFT_INTERNAL_API uint32_t weft_internal_register(struct weft_internal_site *site,
                                                  struct weft_internal_text category,
                                                  const struct weft_internal_place *place);

// The number is that of libweft.so. Every file calls this, so one that was compiled for another
// libweft fails to link, where it would otherwise crash once tracing is on.
WEFT_INTERNAL_API void weft_internal_load_1(void);
WEFT_INTERNAL_API void weft_internal_unload(bool *unloaded);

#ifndef WEFT_INTERNAL_LIBRARY
// Weak and hidden, so there is one in each executable or library.
WEFT_INTERNAL_LINKAGE __attribute__((visibility("hidden"))) bool weft_internal_unloaded;
__attribute__((weak)) bool weft_internal_unloaded;

// Of the priorities that are open to programs, this one loads first and unloads last.
__attribute__((constructor(101), no_instrument_function)) static void
weft_internal_constructor(void) {
    weft_internal_load_1();
}

__attribute__((destructor(101), no_instrument_function)) static void
weft_internal_destructor(void) {
    weft_internal_unload(&weft_internal_unloaded);
}
#endif

WEFT_INTERNAL_INLINE bool weft_internal_is_off(const struct weft_internal_site *site) {
    return __builtin_expect(__atomic_load_n(&site->state, __ATOMIC_RELAXED) == WEFT_INTERNAL_OFF,
                            1);
}

// Of a site that is not off.
#define WEFT_INTERNAL_STATE(site, category, place)                                                 \
    __extension__({                                                                                \
        const uint32_t weft_internal_seen = __atomic_load_n(&(site)->state, __ATOMIC_ACQUIRE);     \
        __builtin_expect(weft_internal_seen == WEFT_INTERNAL_NEW, 0)                               \
            ? weft_internal_register(site, WEFT_INTERNAL_CATEGORY(category), place)                \
            : weft_internal_seen;                                                                  \
    })

// Declares a site. Whether the name is a literal is settled once, in a constant, since the
// optimizer might later find more to be constant than this does.
#define WEFT_INTERNAL_SITE(kind, category, name, is_literal)                                       \
    WEFT_INTERNAL_CHECK_CATEGORY(category)                                                         \
    WEFT_INTERNAL_CONSTANT(weft_internal_literal, is_literal);                                     \
    static struct weft_internal_site weft_internal_here = {                                        \
        WEFT_INTERNAL_NEW,                                                                         \
        __LINE__,                                                                                  \
        WEFT_INTERNAL_STATIC_TEXT(category),                                                       \
        weft_internal_literal ? WEFT_INTERNAL_STATIC_TEXT(name) : WEFT_INTERNAL_NULL,              \
        __FILE__,                                                                                  \
        &weft_internal_unloaded,                                                                   \
        WEFT_INTERNAL_NULL,                                                                        \
        WEFT_INTERNAL_NULL,                                                                        \
        kind,                                                                                      \
        false,                                                                                     \
        false}

// Declares a site with no name, and starts an `if` on its being on.
#define WEFT_INTERNAL_IF_ON(kind, category)                                                        \
    WEFT_INTERNAL_SITE(kind, category, "", true);                                                  \
    if (!weft_internal_is_off(&weft_internal_here) &&                                              \
        WEFT_INTERNAL_STATE(&weft_internal_here, category, WEFT_INTERNAL_NULL) >=                  \
            WEFT_INTERNAL_ON)

// ---- Events ----

// Those that return a token last until it is given to weft_internal_end. A token of 0 is none.
WEFT_INTERNAL_API uint64_t weft_internal_begin(const struct weft_internal_site *site,
                                               const struct weft_internal_place *place);
WEFT_INTERNAL_API uint64_t weft_internal_begin_with_args(const struct weft_internal_site *site,
                                                         const struct weft_internal_place *place,
                                                         const struct weft_internal_args *args);
WEFT_INTERNAL_API uint64_t weft_internal_event(const struct weft_internal_site *site,
                                               const struct weft_internal_place *place,
                                               const struct weft_internal_items *items,
                                               struct weft_internal_text name);
WEFT_INTERNAL_API uint64_t weft_internal_mute(const struct weft_internal_place *place);
WEFT_INTERNAL_API uint64_t weft_internal_adopt(struct weft_hierarchy ids,
                                               const struct weft_internal_place *place);
WEFT_INTERNAL_API void weft_internal_end(uint64_t token);
WEFT_INTERNAL_API void weft_internal_async_end(const struct weft_internal_site *site, uint64_t id,
                                               int64_t result);
WEFT_INTERNAL_API void weft_internal_log(const struct weft_internal_site *site,
                                         const struct weft_internal_place *place,
                                         enum weft_log_level level, const char *format, ...)
    __attribute__((format(printf, 4, 5)));
WEFT_INTERNAL_API void weft_internal_resumed(const struct weft_internal_place *place);
WEFT_INTERNAL_API struct weft_hierarchy weft_internal_hierarchy(void);
WEFT_INTERNAL_API void weft_internal_name_thread(struct weft_internal_text name);
WEFT_INTERNAL_API void weft_internal_name_process(struct weft_internal_text name);

// An optimizer makes the choice, and leaves out what that does not need.
WEFT_INTERNAL_INLINE uint64_t weft_internal_dispatch(const struct weft_internal_site *site,
                                                     const struct weft_internal_place *place,
                                                     const struct weft_internal_items *items,
                                                     bool is_plain_begin,
                                                     struct weft_internal_text name) {
    if (!is_plain_begin || items->has_more_than_args)
        return weft_internal_event(site, place, items, name);
    return items->args.count ? weft_internal_begin_with_args(site, place, &items->args)
                             : weft_internal_begin(site, place);
}

// Gives the event's token. The items, which come after the first of the variable arguments, are
// added in the expression that makes the call, so that C++ temporaries live long enough.
#define WEFT_INTERNAL_NAMED_EVENT(kind, category, name, is_literal, ...)                           \
    __extension__({                                                                                \
        uint64_t weft_internal_token = 0;                                                          \
        WEFT_INTERNAL_SITE(kind, category, name, is_literal);                                      \
        if (!weft_internal_is_off(&weft_internal_here)) {                                          \
            uint32_t weft_internal_state;                                                          \
            struct weft_arg weft_internal_room[WEFT_INTERNAL_COUNT(__VA_ARGS__) + 1];              \
            struct weft_internal_items weft_internal_list;                                         \
            weft_internal_start_items(&weft_internal_list, weft_internal_room);                    \
            WEFT_INTERNAL_WITH_PLACE_OF(                                                           \
                kind,                                                                              \
                weft_internal_state =                                                              \
                    WEFT_INTERNAL_STATE(&weft_internal_here, category, WEFT_INTERNAL_PLACE),       \
                weft_internal_token =                                                              \
                    __builtin_expect(weft_internal_state >= WEFT_INTERNAL_ON, 1)                   \
                        ? (WEFT_INTERNAL_EACH(WEFT_INTERNAL_ADD, __VA_ARGS__)                      \
                               weft_internal_dispatch(                                             \
                                   &weft_internal_here, WEFT_INTERNAL_PLACE, &weft_internal_list,  \
                                   weft_internal_literal && (kind) == WEFT_TRACE_BEGIN,            \
                                   WEFT_INTERNAL_TEXT(name)))                                      \
                    : weft_internal_state == WEFT_INTERNAL_MUTED                                   \
                        ? weft_internal_mute(WEFT_INTERNAL_PLACE)                                  \
                        : 0 WEFT_INTERNAL_CANARY_IF(weft_internal_token));                         \
        }                                                                                          \
        weft_internal_token;                                                                       \
    })

#define WEFT_INTERNAL_EVENT(kind, category, ...)                                                   \
    WEFT_INTERNAL_NAMED_EVENT(kind, category, WEFT_INTERNAL_FIRST(__VA_ARGS__, ~),                 \
                              WEFT_INTERNAL_IS_LITERAL(WEFT_INTERNAL_FIRST(__VA_ARGS__, ~)),       \
                              __VA_ARGS__)

WEFT_INTERNAL_INLINE void weft_internal_leave_scope(const uint64_t *token) {
    if (*token)
        weft_internal_end(*token);
}

#define WEFT_INTERNAL_UNMARKED_SCOPE(...)                                                          \
    uint64_t WEFT_INTERNAL_JOIN(weft_internal_scope_, __COUNTER__)                                 \
        __attribute__((cleanup(weft_internal_leave_scope), unused)) = __VA_ARGS__
#define WEFT_INTERNAL_SCOPE(...) WEFT_INTERNAL_UNMARKED_SCOPE(__VA_ARGS__) WEFT_INTERNAL_MARK_SCOPE

#define WEFT_INTERNAL_SCOPED(...)                                                                  \
    WEFT_INTERNAL_SCOPE(WEFT_INTERNAL_EVENT(WEFT_TRACE_BEGIN, __VA_ARGS__))
#define WEFT_INTERNAL_DEFAULT_SCOPED(...)                                                          \
    WEFT_INTERNAL_SCOPE(WEFT_INTERNAL_NAMED_EVENT(WEFT_TRACE_BEGIN,                                \
                                                  WEFT_INTERNAL_FIRST(__VA_ARGS__, ~),             \
                                                  __PRETTY_FUNCTION__, true, __VA_ARGS__))
// It is of use as the whole body of an `if` or a loop, so it must be a single declaration.
#define WEFT_INTERNAL_ASYNC_START(...)                                                             \
    WEFT_INTERNAL_UNMARKED_SCOPE(WEFT_INTERNAL_EVENT(WEFT_TRACE_ASYNC_BEGIN, __VA_ARGS__))
#define WEFT_INTERNAL_SET_HIERARCHY(...)                                                           \
    WEFT_INTERNAL_SCOPE(__extension__({                                                            \
        uint64_t weft_internal_token;                                                              \
        WEFT_INTERNAL_WITH_PLACE(weft_internal_token = weft_internal_adopt(                        \
                                     WEFT_INTERNAL_HIERARCHY(__VA_ARGS__), WEFT_INTERNAL_PLACE)    \
                                     WEFT_INTERNAL_CANARY_IF(weft_internal_token));                \
        weft_internal_token;                                                                       \
    }))
#define WEFT_INTERNAL_SET_RESULT(result)                                                           \
    WEFT_INTERNAL_GIVE_RESULT(WEFT_INTERNAL_NUMBER(int64_t, result))
#define WEFT_INTERNAL_RESUMED()                                                                    \
    WEFT_INTERNAL_WITH_PLACE(weft_internal_resumed(WEFT_INTERNAL_PLACE)                            \
                                 WEFT_INTERNAL_CANARY_IF(true))
#define WEFT_INTERNAL_INSTANT(...) ((void)WEFT_INTERNAL_EVENT(WEFT_TRACE_INSTANT, __VA_ARGS__))
#define WEFT_INTERNAL_COUNTER(category, name, value)                                               \
    ((void)WEFT_INTERNAL_EVENT(WEFT_TRACE_COUNTER, category, name, TRACE_ARG("value", +(value))))
#define WEFT_INTERNAL_FLOW(kind, category, name, id)                                               \
    ((void)WEFT_INTERNAL_EVENT(kind, category, name, WEFT_INTERNAL_NUMBER(uint64_t, id)))
#define WEFT_INTERNAL_ASYNC_END(category, id, result)                                              \
    do {                                                                                           \
        WEFT_INTERNAL_IF_ON(WEFT_TRACE_ASYNC_END, category)                                        \
        weft_internal_async_end(&weft_internal_here, WEFT_INTERNAL_NUMBER(uint64_t, id),           \
                                WEFT_INTERNAL_NUMBER(int64_t, result));                            \
    } while (0)
#define WEFT_INTERNAL_LOG(category, level, ...)                                                    \
    do {                                                                                           \
        WEFT_INTERNAL_IF_ON(WEFT_TRACE_LOG, category)                                              \
        WEFT_INTERNAL_WITH_PLACE(weft_internal_log(&weft_internal_here, WEFT_INTERNAL_PLACE,       \
                                                   WEFT_INTERNAL_CAST(enum weft_log_level, level), \
                                                   __VA_ARGS__));                                  \
    } while (0)
#define WEFT_INTERNAL_NAME(function, name) function(WEFT_INTERNAL_TEXT(name))

#endif
