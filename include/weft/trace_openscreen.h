// trace_openscreen.h: the other macros of Open Screen's trace logging, in terms of weft's, so that
// its code needs only a new include. trace.h includes this in C++.
#ifndef WEFT_TRACE_H
#error "include <weft/trace.h> instead"
#endif

// (category, name, key, value[, key, value][, ids...])
#define TRACE_SCOPED1(category, name, key, ...)                                                    \
    TRACE_SCOPED(category, name, WEFT_INTERNAL_PAIR(key, __VA_ARGS__))
#define TRACE_SCOPED2(category, name, key, value, ...)                                             \
    TRACE_SCOPED(category, name, WEFT_INTERNAL_SHOWN(key, value), WEFT_INTERNAL_PAIR(__VA_ARGS__))
#define TRACE_ASYNC_START1(category, name, key, ...)                                               \
    TRACE_ASYNC_START(category, name, WEFT_INTERNAL_PAIR(key, __VA_ARGS__))
#define TRACE_ASYNC_START2(category, name, key, value, ...)                                        \
    TRACE_ASYNC_START(category, name, WEFT_INTERNAL_SHOWN(key, value),                             \
                      WEFT_INTERNAL_PAIR(__VA_ARGS__))
#define TRACE_DEFAULT_SCOPED1(category, ...)                                                       \
    TRACE_DEFAULT_SCOPED(category, WEFT_INTERNAL_PAIR(__VA_ARGS__))
#define TRACE_DEFAULT_SCOPED2(category, key, value, ...)                                           \
    TRACE_DEFAULT_SCOPED(category, WEFT_INTERNAL_SHOWN(key, value), WEFT_INTERNAL_PAIR(__VA_ARGS__))

#define TRACE_FLOW_DEFAULT_BEGIN(category, id) TRACE_FLOW_BEGIN(category, __PRETTY_FUNCTION__, id)
#define TRACE_FLOW_DEFAULT_STEP(category, id) TRACE_FLOW_STEP(category, __PRETTY_FUNCTION__, id)
#define TRACE_FLOW_DEFAULT_END(category, id) TRACE_FLOW_END(category, __PRETTY_FUNCTION__, id)

#define TRACE_FLOW_BEGIN_WITH_TIME(...) WEFT_INTERNAL_FLOW_AT(WEFT_TRACE_FLOW_BEGIN, __VA_ARGS__)
#define TRACE_FLOW_STEP_WITH_TIME(...) WEFT_INTERNAL_FLOW_AT(WEFT_TRACE_FLOW_STEP, __VA_ARGS__)
#define TRACE_FLOW_END_WITH_TIME(...) WEFT_INTERNAL_FLOW_AT(WEFT_TRACE_FLOW_END, __VA_ARGS__)

// ---- Nothing below is for programs to use ----

#define WEFT_INTERNAL_FLOW_AT(kind, category, name, id, time)                                      \
    ((void)WEFT_INTERNAL_EVENT(kind, category, name, WEFT_INTERNAL_NUMBER(uint64_t, id),           \
                               TRACE_SINCE(time)))

// Makes an argument of the first two, and leaves up to three ids after it.
#define WEFT_INTERNAL_PAIR(...)                                                                    \
    WEFT_INTERNAL_JOIN(WEFT_INTERNAL_PAIR_, WEFT_INTERNAL_COUNT(__VA_ARGS__))(__VA_ARGS__)
#define WEFT_INTERNAL_PAIR_1(key, value) WEFT_INTERNAL_SHOWN(key, value)
#define WEFT_INTERNAL_PAIR_2(key, value, ...) WEFT_INTERNAL_SHOWN(key, value), __VA_ARGS__
#define WEFT_INTERNAL_PAIR_3 WEFT_INTERNAL_PAIR_2
#define WEFT_INTERNAL_PAIR_4 WEFT_INTERNAL_PAIR_2

// These take any value that can be written to a stream. That needs <sstream>, as it does there.
#define WEFT_INTERNAL_SHOWN(key, value)                                                            \
    TRACE_ARG(key, weft_internal_shown(value, WEFT_INTERNAL_RANKED))

template <class Value,
          class = decltype(weft_internal_arg("", *static_cast<const Value *>(nullptr)))>
WEFT_INTERNAL_INLINE const Value &weft_internal_shown(const Value &value, weft_internal_rank<1>) {
    return value;
}

#if __has_include(<iosfwd>) && __STDC_HOSTED__
#include <iosfwd>
template <class Value, class Stream = std::ostringstream>
auto weft_internal_shown(const Value &value, weft_internal_rank<0>) -> decltype(Stream().str()) {
    Stream stream;
    stream << value;
    return stream.str();
}
#endif
