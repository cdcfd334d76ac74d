// trace_values.h: what the macros of trace.h make of their arguments, by type. Nothing here is for
// programs to use.
#ifndef WEFT_TRACE_H
#error "include <weft/trace.h> instead"
#endif

#ifdef WEFT_DISABLE
WEFT_INTERNAL_INLINE uint64_t weft_now(void) {
    return 0;
}
#else
WEFT_INTERNAL_API uint64_t weft_now(void);
#endif

// ---- Items: what follows an event's name ----

struct weft_internal_args {
    struct weft_arg *at;
    unsigned count;
    uint8_t key_sizes[16]; // which the compiler mostly knows; UINT8_MAX for any longer
};

struct weft_internal_items {
    struct weft_internal_args args;
    bool has_more_than_args;
    unsigned id_count;
    struct weft_hierarchy ids;
    uint64_t time; // 0 for now
};

struct weft_internal_time {
    uint64_t nanoseconds;
};

WEFT_INTERNAL_INLINE void weft_internal_start_items(struct weft_internal_items *items,
                                                    struct weft_arg *room) {
    items->args.at = room;
    items->args.count = items->id_count = 0;
    items->has_more_than_args = false;
}

// The ids and the time are set only if an item gives one of them.
WEFT_INTERNAL_INLINE void weft_internal_extend_items(struct weft_internal_items *items) {
    const struct weft_hierarchy unset = {TRACE_UNSET_ID, TRACE_UNSET_ID, TRACE_UNSET_ID, 0};
    if (items->has_more_than_args)
        return;
    items->has_more_than_args = true;
    items->ids = unset;
    items->time = 0;
}

WEFT_INTERNAL_INLINE void weft_internal_add_id(struct weft_internal_items *items, uint64_t id) {
    unsigned place = items->id_count++;
    weft_internal_extend_items(items);
    *(place == 0 ? &items->ids.current : place == 1 ? &items->ids.parent : &items->ids.root) = id;
}

WEFT_INTERNAL_INLINE void weft_internal_add_signed(struct weft_internal_items *items, int64_t id) {
    weft_internal_add_id(items, WEFT_INTERNAL_CAST(uint64_t, id));
}

WEFT_INTERNAL_INLINE void weft_internal_add_hierarchy(struct weft_internal_items *items,
                                                      struct weft_hierarchy ids) {
    weft_internal_extend_items(items);
    items->ids = ids;
    if (ids.current == 0) // taken outside any span
        items->ids.current = TRACE_UNSET_ID;
}

WEFT_INTERNAL_INLINE void weft_internal_add_time(struct weft_internal_items *items,
                                                 struct weft_internal_time time) {
    weft_internal_extend_items(items);
    items->time = time.nanoseconds;
}

WEFT_INTERNAL_INLINE void weft_internal_add_arg(struct weft_internal_items *items,
                                                struct weft_arg arg) {
    size_t size = arg.key ? __builtin_strlen(arg.key) : 0;
    items->args.key_sizes[items->args.count] =
        WEFT_INTERNAL_CAST(uint8_t, size < UINT8_MAX ? size : UINT8_MAX);
    items->args.at[items->args.count++] = arg;
}

WEFT_INTERNAL_INLINE struct weft_internal_time weft_internal_since(uint64_t nanoseconds) {
    struct weft_internal_time time = {nanoseconds};
    return time;
}

#define WEFT_INTERNAL_SINCE(time) weft_internal_since(time)

// ---- Names and categories ----

struct weft_internal_text {
    const char *at;
    size_t most; // it ends after so many bytes, or at a null byte
};

WEFT_INTERNAL_INLINE struct weft_internal_text weft_internal_text_of(const char *string) {
    struct weft_internal_text text = {string, SIZE_MAX};
    return text;
}

#define WEFT_INTERNAL_TEXT(text) weft_internal_text_of(text)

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

// Of two overloads that both fit, the one with the higher rank is taken.
template <int N> struct weft_internal_rank : weft_internal_rank<N - 1> {};
template <> struct weft_internal_rank<0> {};
#define WEFT_INTERNAL_RANKED weft_internal_rank<3>()

template <class Text>
WEFT_INTERNAL_INLINE auto weft_internal_ranked_text(const Text &text, weft_internal_rank<1>)
    -> decltype(text.c_str(), weft_internal_text()) {
    return weft_internal_text_of(text.c_str());
}
template <class Text, class = typename Text::traits_type>
WEFT_INTERNAL_INLINE weft_internal_text weft_internal_ranked_text(const Text &text,
                                                                  weft_internal_rank<0>) {
    return {text.data(), text.size()};
}
template <class Text>
WEFT_INTERNAL_INLINE auto weft_internal_text_of(const Text &text)
    -> decltype(weft_internal_ranked_text(text, WEFT_INTERNAL_RANKED)) {
    return weft_internal_ranked_text(text, WEFT_INTERNAL_RANKED);
}

// What can stand in a static initializer.
constexpr const char *weft_internal_static_text(const char *text) {
    return text;
}
template <class Other, class = char[__is_class(Other) || __is_enum(Other)]>
constexpr decltype(nullptr) weft_internal_static_text(const Other &) {
    return nullptr;
}
char weft_internal_is_string(const char *);
int weft_internal_is_string(decltype(nullptr));

template <class Enum, class = char[__is_enum(Enum)]>
WEFT_INTERNAL_INLINE auto weft_internal_category(Enum category, weft_internal_rank<1>)
    -> decltype(ToString(category)) {
    return ToString(category);
}
template <class Text>
WEFT_INTERNAL_INLINE const Text &weft_internal_category(const Text &text, weft_internal_rank<0>) {
    return text;
}

// A site keeps its first category, so a variable must not compile. These are constant expressions
// for an enumerator, and for a string that is const and static.
template <class Enum, class = char[__is_enum(Enum)]>
constexpr Enum weft_internal_constant(Enum category, weft_internal_rank<1>) {
    return category;
}
template <class Text>
constexpr const Text *weft_internal_constant(const Text &category, weft_internal_rank<0>) {
    return &category;
}
constexpr const char *weft_internal_constant(const char *&&category, weft_internal_rank<0>) {
    return category;
}
void weft_internal_constant(const char *&, weft_internal_rank<0>) = delete;

// A result or an id: what converts to a number, or has a code(), or has a value().
template <class To, class From>
WEFT_INTERNAL_INLINE auto weft_internal_number(From from, weft_internal_rank<2>)
    -> decltype(static_cast<To>(from)) {
    return static_cast<To>(from);
}
template <class To, class From>
WEFT_INTERNAL_INLINE auto weft_internal_number(const From &from, weft_internal_rank<1>)
    -> decltype(static_cast<To>(from.code())) {
    return static_cast<To>(from.code());
}
template <class To, class From>
WEFT_INTERNAL_INLINE auto weft_internal_number(const From &from, weft_internal_rank<0>)
    -> decltype(static_cast<To>(from.value())) {
    return static_cast<To>(from.value());
}

// A std::chrono::time_point of any clock, without its header.
template <class Point, class Period = typename Point::period>
WEFT_INTERNAL_INLINE weft_internal_time weft_internal_since(const Point &point) {
    typedef typename Point::clock::period Tick;
    const long double now = Point::clock::now().time_since_epoch().count();
    const long double then = point.time_since_epoch().count();
    const long double seconds = now * Tick::num / Tick::den - then * Period::num / Period::den;
    const long double time = weft_now() - seconds * 1000000000;
    return {time > 0 && time < INT64_MAX ? static_cast<uint64_t>(time) : 0};
}

WEFT_INTERNAL_INLINE weft_hierarchy weft_internal_ids(weft_hierarchy ids) {
    return ids;
}
// Open Screen's TraceIdHierarchy.
template <class Other, class = decltype(Other().HasRoot())>
WEFT_INTERNAL_INLINE weft_hierarchy weft_internal_ids(const Other &ids) {
    return {ids.HasCurrent() ? ids.current : TRACE_UNSET_ID,
            ids.HasParent() ? ids.parent : TRACE_UNSET_ID,
            ids.HasRoot() ? ids.root : TRACE_UNSET_ID, 0};
}

template <class Id>
WEFT_INTERNAL_INLINE auto weft_internal_add(weft_internal_items *items, Id id)
    -> decltype(void(static_cast<uint64_t>(id))) {
    weft_internal_add_id(items, static_cast<uint64_t>(id));
}
template <class Ids>
WEFT_INTERNAL_INLINE auto weft_internal_add(weft_internal_items *items, const Ids &ids)
    -> decltype(void(weft_internal_ids(ids))) {
    weft_internal_add_hierarchy(items, weft_internal_ids(ids));
}
WEFT_INTERNAL_INLINE void weft_internal_add(weft_internal_items *items, weft_internal_time time) {
    weft_internal_add_time(items, time);
}
WEFT_INTERNAL_INLINE void weft_internal_add(weft_internal_items *items, weft_arg arg) {
    weft_internal_add_arg(items, arg);
}

#define WEFT_INTERNAL_STATIC_TEXT(text) static_cast<const char *>(weft_internal_static_text(text))
#define WEFT_INTERNAL_IS_LITERAL(text)                                                             \
    (sizeof weft_internal_is_string(weft_internal_static_text(text)) == 1 &&                       \
     __builtin_constant_p(text))
#define WEFT_INTERNAL_CATEGORY(category)                                                           \
    weft_internal_text_of(weft_internal_category(category, WEFT_INTERNAL_RANKED))
#define WEFT_INTERNAL_CHECK_CATEGORY(category)                                                     \
    __attribute__((unused)) constexpr bool weft_category_must_be_constant =                        \
        __builtin_constant_p(category) ||                                                          \
        (weft_internal_constant(category, WEFT_INTERNAL_RANKED), true);
#define WEFT_INTERNAL_NUMBER(type, value) weft_internal_number<type>(value, WEFT_INTERNAL_RANKED)
#define WEFT_INTERNAL_HIERARCHY(...) weft_internal_ids(__VA_ARGS__)
#define WEFT_INTERNAL_ARG(key, value) weft_internal_arg(key, value)
#define WEFT_INTERNAL_ADD(item) weft_internal_add(&weft_internal_list, item)

#else

#define WEFT_INTERNAL_STATIC_TEXT(text) (text)
#define WEFT_INTERNAL_IS_LITERAL(text) __builtin_constant_p(text)
#define WEFT_INTERNAL_CATEGORY(category) weft_internal_text_of(category)
#define WEFT_INTERNAL_CHECK_CATEGORY(category) // the site's initializer does
#define WEFT_INTERNAL_NUMBER(type, value) ((type)(value))
#define WEFT_INTERNAL_HIERARCHY(...) (__VA_ARGS__)

// clang-format off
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
        struct weft_internal_time: weft_internal_add_time,                                         \
        unsigned long: weft_internal_add_id,                                                       \
        unsigned long long: weft_internal_add_id,                                                  \
        default: weft_internal_add_signed)(&weft_internal_list, item)
// clang-format on

#endif
