// trace_internal.h: how the macros of trace.h work. Nothing here is for programs to use.
//
// Each macro has a static call site, whose first word says whether it is on. A site starts out
// "new", which is not zero, so that its first run asks the library. Any higher value means on: with
// user_events, it is the kernel that sets a bit there. A macro that lasts for a scope keeps only a
// token in its variable; the library has the rest.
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

// ---- A macro's variable part: the name, then up to 13 items ----

#define WEFT_INTERNAL_PASTE(a, b) a##b
#define WEFT_INTERNAL_JOIN(a, b) WEFT_INTERNAL_PASTE(a, b)
#define WEFT_INTERNAL_FIRST(first, ...) first
#define WEFT_INTERNAL_PICK(name, a, b, c, d, e, f, g, h, i, j, k, l, m, count, ...) count
#define WEFT_INTERNAL_COUNT(...)                                                                   \
    WEFT_INTERNAL_PICK(__VA_ARGS__, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0, ~)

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

// The items of one event, sorted into ids and arguments.
struct weft_internal_items {
    struct weft_hierarchy ids;
    unsigned id_count, arg_count;
    struct weft_arg *args;
};

WEFT_INTERNAL_INLINE void weft_internal_add_id(struct weft_internal_items *items, uint64_t id) {
    unsigned place = items->id_count++;
    *(place == 0 ? &items->ids.current : place == 1 ? &items->ids.parent : &items->ids.root) = id;
}

WEFT_INTERNAL_INLINE void weft_internal_add_signed(struct weft_internal_items *items, int64_t id) {
    weft_internal_add_id(items, WEFT_INTERNAL_CAST(uint64_t, id));
}

WEFT_INTERNAL_INLINE void weft_internal_add_hierarchy(struct weft_internal_items *items,
                                                      struct weft_hierarchy ids) {
    items->ids = ids;
    if (ids.current == 0) // taken outside any span
        items->ids.current = TRACE_UNSET_ID;
}

WEFT_INTERNAL_INLINE void weft_internal_add_arg(struct weft_internal_items *items,
                                                struct weft_arg arg) {
    items->args[items->arg_count++] = arg;
}

// ---- Arguments ----

#define WEFT_INTERNAL_DEFINE_ARG(function, c_type, arg_type, member)                               \
    WEFT_INTERNAL_INLINE struct weft_arg function(const char *key, c_type value) {                 \
        struct weft_arg arg = {key, arg_type, 0, {0}};                                             \
        arg.value.member = value;                                                                  \
        return arg;                                                                                \
    }
WEFT_INTERNAL_DEFINE_ARG(weft_internal_int, int64_t, WEFT_ARG_INT, integer)
WEFT_INTERNAL_DEFINE_ARG(weft_internal_uint, uint64_t, WEFT_ARG_UINT, unsigned_integer)
WEFT_INTERNAL_DEFINE_ARG(weft_internal_double, double, WEFT_ARG_REAL, real)
WEFT_INTERNAL_DEFINE_ARG(weft_internal_bool, bool, WEFT_ARG_BOOL, boolean)
WEFT_INTERNAL_DEFINE_ARG(weft_internal_pointer, const void *, WEFT_ARG_POINTER, pointer)

WEFT_INTERNAL_INLINE struct weft_arg weft_internal_real(const char *key, long double value) {
    return weft_internal_double(key, WEFT_INTERNAL_CAST(double, value));
}

WEFT_INTERNAL_INLINE struct weft_arg weft_internal_bytes(const char *key, const void *bytes,
                                                         size_t size) {
    struct weft_arg arg = {key, bytes ? WEFT_ARG_BYTES : WEFT_ARG_NULL, bytes ? size : 0, {0}};
    arg.value.pointer = bytes;
    return arg;
}

WEFT_INTERNAL_INLINE struct weft_arg weft_internal_string(const char *key, const char *text) {
    struct weft_arg arg = weft_internal_bytes(key, text, text ? __builtin_strlen(text) : 0);
    arg.type = text ? WEFT_ARG_STRING : WEFT_ARG_NULL;
    return arg;
}

// ---- Choosing by type ----

#ifdef __cplusplus

#define WEFT_INTERNAL_OVERLOAD(type, function)                                                     \
    WEFT_INTERNAL_INLINE weft_arg weft_internal_arg(const char *key, type value) {                 \
        return function(key, value);                                                               \
    }
WEFT_INTERNAL_OVERLOAD(bool, weft_internal_bool)
WEFT_INTERNAL_OVERLOAD(int, weft_internal_int)
WEFT_INTERNAL_OVERLOAD(long, weft_internal_int)
WEFT_INTERNAL_OVERLOAD(long long, weft_internal_int)
WEFT_INTERNAL_OVERLOAD(unsigned char, weft_internal_uint)
WEFT_INTERNAL_OVERLOAD(unsigned short, weft_internal_uint)
WEFT_INTERNAL_OVERLOAD(unsigned, weft_internal_uint)
WEFT_INTERNAL_OVERLOAD(unsigned long, weft_internal_uint)
WEFT_INTERNAL_OVERLOAD(unsigned long long, weft_internal_uint)
WEFT_INTERNAL_OVERLOAD(double, weft_internal_double)
WEFT_INTERNAL_OVERLOAD(long double, weft_internal_real)
WEFT_INTERNAL_OVERLOAD(const char *, weft_internal_string)
WEFT_INTERNAL_OVERLOAD(const void *, weft_internal_pointer)
WEFT_INTERNAL_OVERLOAD(decltype(nullptr), weft_internal_pointer)

// A scoped enumeration converts to none of those.
template <class Enum, class = char[__is_enum(Enum)]>
WEFT_INTERNAL_INLINE weft_arg weft_internal_arg(const char *key, const Enum &value, int = 0) {
    return weft_internal_arg(key, static_cast<__underlying_type(Enum)>(value));
}

// std::string and std::string_view, without their headers.
template <class Text, class = typename Text::traits_type>
WEFT_INTERNAL_INLINE weft_arg weft_internal_arg(const char *key, const Text &text) {
    weft_arg arg = {key, WEFT_ARG_STRING, text.size(), {0}};
    arg.value.string = text.empty() ? "" : text.data();
    return arg;
}

WEFT_INTERNAL_INLINE constexpr const char *weft_internal_text(const char *text) {
    return text;
}
template <class Text>
WEFT_INTERNAL_INLINE auto weft_internal_text(const Text &text) -> decltype(text.c_str()) {
    return text.c_str();
}

template <class Id> WEFT_INTERNAL_INLINE void weft_internal_add(weft_internal_items *items, Id id) {
    weft_internal_add_id(items, static_cast<uint64_t>(id));
}
WEFT_INTERNAL_INLINE void weft_internal_add(weft_internal_items *items, weft_hierarchy ids) {
    weft_internal_add_hierarchy(items, ids);
}
WEFT_INTERNAL_INLINE void weft_internal_add(weft_internal_items *items, weft_arg arg) {
    weft_internal_add_arg(items, arg);
}

#define WEFT_INTERNAL_TEXT(text) weft_internal_text(text)
#define WEFT_INTERNAL_ARG(key, value) weft_internal_arg(key, value)
#define WEFT_INTERNAL_ADD(item) weft_internal_add(&weft_internal_list, item)

#else

// clang-format off
#define WEFT_INTERNAL_TEXT(text) (text)
#define WEFT_INTERNAL_IS_POINTER(value)                                                            \
    (__builtin_classify_type(value) == __builtin_classify_type(""))
#define WEFT_INTERNAL_ARG(key, value)                                                              \
    _Generic((value),                                                                              \
        bool: weft_internal_bool,                                                                  \
        unsigned char: weft_internal_uint,                                                         \
        unsigned short: weft_internal_uint,                                                        \
        unsigned: weft_internal_uint,                                                              \
        unsigned long: weft_internal_uint,                                                         \
        unsigned long long: weft_internal_uint,                                                    \
        float: weft_internal_double,                                                               \
        double: weft_internal_double,                                                              \
        long double: weft_internal_real,                                                           \
        char *: weft_internal_string,                                                              \
        const char *: weft_internal_string,                                                        \
        default: __builtin_choose_expr(WEFT_INTERNAL_IS_POINTER(value),                            \
                                       weft_internal_pointer, weft_internal_int))(key, value)
#define WEFT_INTERNAL_ADD(item)                                                                    \
    _Generic((item),                                                                               \
        struct weft_arg: weft_internal_add_arg,                                                    \
        struct weft_hierarchy: weft_internal_add_hierarchy,                                        \
        unsigned long: weft_internal_add_id,                                                       \
        unsigned long long: weft_internal_add_id,                                                  \
        default: weft_internal_add_signed)(&weft_internal_list, item)
// clang-format on

#endif

#ifdef WEFT_DISABLE
#include "trace_disabled.h"
#else

// ---- Call sites ----

enum { WEFT_INTERNAL_OFF, WEFT_INTERNAL_NEW, WEFT_INTERNAL_ON };

struct weft_internal_site {
    uint32_t state;
    unsigned line;
    const char *category, *name, *file; // a name that is made at run time is null here
    bool *unloaded;                     // stands for the executable or library that has the site
    struct weft_internal_site *next;    // the library's list
    const void *copy;                   // the library's copy of the above
    bool is_log;
    bool is_watched; // by the kernel
};

WEFT_INTERNAL_API bool weft_internal_register(struct weft_internal_site *site);
WEFT_INTERNAL_API void weft_internal_load(void);
WEFT_INTERNAL_API void weft_internal_unload(bool *unloaded);

#ifndef WEFT_INTERNAL_LIBRARY
// Weak and hidden, so there is one in each executable or library.
WEFT_INTERNAL_LINKAGE __attribute__((visibility("hidden"))) bool weft_internal_unloaded;
__attribute__((weak)) bool weft_internal_unloaded;

// Of the priorities that are open to programs, this one loads first and unloads last.
__attribute__((constructor(101), no_instrument_function)) static void
weft_internal_constructor(void) {
    weft_internal_load();
}

__attribute__((destructor(101), no_instrument_function)) static void
weft_internal_destructor(void) {
    weft_internal_unload(&weft_internal_unloaded);
}
#endif

WEFT_INTERNAL_INLINE bool weft_internal_is_on(struct weft_internal_site *site) {
    if (__builtin_expect(__atomic_load_n(&site->state, __ATOMIC_RELAXED) == WEFT_INTERNAL_OFF, 1))
        return false;
    return __builtin_expect(__atomic_load_n(&site->state, __ATOMIC_ACQUIRE) >= WEFT_INTERNAL_ON,
                            1) ||
           weft_internal_register(site);
}

// Declares a site, and starts an `if` on its being on. Whether the name is a literal is settled
// once, in a constant, since the optimizer might later find more to be constant than this does.
#define WEFT_INTERNAL_IF_ON(category, name, is_log)                                                \
    WEFT_INTERNAL_CONSTANT(weft_internal_literal, __builtin_constant_p(name));                     \
    static struct weft_internal_site weft_internal_here = {                                        \
        WEFT_INTERNAL_NEW,                                                                         \
        __LINE__,                                                                                  \
        "" category "",                                                                            \
        weft_internal_literal ? WEFT_INTERNAL_TEXT(name) : WEFT_INTERNAL_NULL,                     \
        __FILE__,                                                                                  \
        &weft_internal_unloaded,                                                                   \
        WEFT_INTERNAL_NULL,                                                                        \
        WEFT_INTERNAL_NULL,                                                                        \
        is_log,                                                                                    \
        false};                                                                                    \
    if (weft_internal_is_on(&weft_internal_here))

// ---- Events ----

// Those that return a token last until it is given to weft_internal_end. A token of 0 is none.
WEFT_INTERNAL_API uint64_t weft_internal_begin(const struct weft_internal_site *site);
WEFT_INTERNAL_API uint64_t weft_internal_event(enum weft_trace_kind kind,
                                               const struct weft_internal_site *site,
                                               const char *name,
                                               const struct weft_internal_items *items);
WEFT_INTERNAL_API uint64_t weft_internal_adopt(struct weft_hierarchy ids);
WEFT_INTERNAL_API void weft_internal_end(uint64_t token);
WEFT_INTERNAL_API void weft_internal_async_end(const struct weft_internal_site *site, uint64_t id,
                                               int64_t result);
WEFT_INTERNAL_API void weft_internal_log(const struct weft_internal_site *site,
                                         enum weft_log_level level, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
WEFT_INTERNAL_API void weft_internal_set_result(int64_t result);
WEFT_INTERNAL_API struct weft_hierarchy weft_internal_hierarchy(void);
WEFT_INTERNAL_API void weft_internal_name_thread(const char *name);
WEFT_INTERNAL_API void weft_internal_name_process(const char *name);

// Gives the event's token. The items are added in the expression that makes the call, so that C++
// temporaries live long enough.
#define WEFT_INTERNAL_EVENT(kind, category, ...)                                                   \
    __extension__({                                                                                \
        uint64_t weft_internal_token = 0;                                                          \
        WEFT_INTERNAL_IF_ON(category, WEFT_INTERNAL_FIRST(__VA_ARGS__, ~), false) {                \
            struct weft_arg weft_internal_args[WEFT_INTERNAL_COUNT(__VA_ARGS__) + 1];              \
            struct weft_internal_items weft_internal_list = {                                      \
                {TRACE_UNSET_ID, TRACE_UNSET_ID, TRACE_UNSET_ID, 0}, 0, 0, weft_internal_args};    \
            weft_internal_token =                                                                  \
                weft_internal_literal &&                                                           \
                        weft_internal_is_plain(kind, WEFT_INTERNAL_COUNT(__VA_ARGS__))             \
                    ? weft_internal_begin(&weft_internal_here)                                     \
                    : (WEFT_INTERNAL_EACH(WEFT_INTERNAL_ADD, __VA_ARGS__) weft_internal_event(     \
                          kind, &weft_internal_here,                                               \
                          WEFT_INTERNAL_TEXT(WEFT_INTERNAL_FIRST(__VA_ARGS__, ~)),                 \
                          &weft_internal_list));                                                   \
        }                                                                                          \
        weft_internal_token;                                                                       \
    })

WEFT_INTERNAL_INLINE bool weft_internal_is_plain(enum weft_trace_kind kind, int item_count) {
    return kind == WEFT_TRACE_BEGIN && item_count == 0;
}

WEFT_INTERNAL_INLINE void weft_internal_leave_scope(const uint64_t *token) {
    if (*token)
        weft_internal_end(*token);
}

#define WEFT_INTERNAL_SCOPE                                                                        \
    __attribute__((cleanup(weft_internal_leave_scope), unused)) const uint64_t WEFT_INTERNAL_JOIN( \
        weft_internal_scope_, __COUNTER__)

#define WEFT_INTERNAL_SCOPED(...)                                                                  \
    WEFT_INTERNAL_SCOPE = WEFT_INTERNAL_EVENT(WEFT_TRACE_BEGIN, __VA_ARGS__)
#define WEFT_INTERNAL_ASYNC_START(...)                                                             \
    WEFT_INTERNAL_SCOPE = WEFT_INTERNAL_EVENT(WEFT_TRACE_ASYNC_BEGIN, __VA_ARGS__)
#define WEFT_INTERNAL_SET_HIERARCHY(...) WEFT_INTERNAL_SCOPE = weft_internal_adopt(__VA_ARGS__)
#define WEFT_INTERNAL_INSTANT(...) ((void)WEFT_INTERNAL_EVENT(WEFT_TRACE_INSTANT, __VA_ARGS__))
#define WEFT_INTERNAL_COUNTER(category, name, value)                                               \
    ((void)WEFT_INTERNAL_EVENT(WEFT_TRACE_COUNTER, category, name, TRACE_ARG("value", +(value))))
#define WEFT_INTERNAL_FLOW(kind, category, name, id)                                               \
    ((void)WEFT_INTERNAL_EVENT(kind, category, name, WEFT_INTERNAL_CAST(uint64_t, id)))
#define WEFT_INTERNAL_ASYNC_END(category, id, result)                                              \
    do {                                                                                           \
        WEFT_INTERNAL_IF_ON(category, "", false)                                                   \
        weft_internal_async_end(&weft_internal_here, WEFT_INTERNAL_CAST(uint64_t, id),             \
                                WEFT_INTERNAL_CAST(int64_t, result));                              \
    } while (0)
#define WEFT_INTERNAL_LOG(category, level, ...)                                                    \
    do {                                                                                           \
        WEFT_INTERNAL_IF_ON(category, "", true)                                                    \
        weft_internal_log(&weft_internal_here, WEFT_INTERNAL_CAST(enum weft_log_level, level),     \
                          __VA_ARGS__);                                                            \
    } while (0)
#define WEFT_INTERNAL_NAME(function, name) function(WEFT_INTERNAL_TEXT(name))

#endif
