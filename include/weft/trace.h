// trace.h: records what a C or C++ program does, as spans, logs and counters.
//
//     int handle(struct request *r) {
//         TRACE_SCOPED("net", "handle", TRACE_ARG("path", r->path));
//         int status = parse(r);
//         TRACE_SET_RESULT(status);
//         return status;
//     }
//
// Link with libweft, and run the program with WEFT_TRACE=app.fxt or call weft_start. With
// -DWEFT_DISABLE nothing is recorded and there is nothing to link.
//
// The macros work on any thread and in signal handlers, and keep errno. A `category` is a
// constant: a string, or in C++ an enumeration that has a ToString. While it is off, a macro
// evaluates no argument, and while tracing is off it costs one load and one branch. A `name` is any
// string; one that is not a literal is copied.
#ifndef WEFT_TRACE_H
#define WEFT_TRACE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// ---- Spans ----

// Where a span stands. An outermost span has parent 0 and is its own root. Outside any span all are
// 0. While tracing is off, only those that TRACE_SET_HIERARCHY has adopted are in force.
struct weft_hierarchy {
    uint64_t current, parent, root;
    uint64_t root_high; // the upper half of a 128-bit root that came from another system
#ifdef __cplusplus
    template <class Other, class = decltype(Other().HasRoot())> operator Other() const {
        return {current, parent, root}; // Open Screen's TraceIdHierarchy
    }
#endif
};

// In place of an id: "work it out".
#define TRACE_UNSET_ID (UINT64_C(1) << 63)

// A span that lasts until the scope ends, by whatever route. This is a declaration.
//
//     TRACE_SCOPED(category, name[, id[, parent[, root]]][, argument...]);
//     TRACE_SCOPED(category, name, hierarchy[, argument...]);
#define TRACE_SCOPED(category, ...) WEFT_INTERNAL_SCOPED(category, __VA_ARGS__)

// The same without a name: TRACE_DEFAULT_SCOPED(category, ...). It takes that of the function.
#define TRACE_DEFAULT_SCOPED(...) WEFT_INTERNAL_DEFAULT_SCOPED(__VA_ARGS__)

// Among a span's arguments: it began earlier, at a time from weft_now or, in C++, at a time_point.
#define TRACE_SINCE(time) WEFT_INTERNAL_SINCE(time)

// The same forms, for a span that lasts until TRACE_ASYNC_END, which any thread may call. It is
// the current span until the scope ends.
#define TRACE_ASYNC_START(category, ...) WEFT_INTERNAL_ASYNC_START(category, __VA_ARGS__)
#define TRACE_ASYNC_END(category, id, result) WEFT_INTERNAL_ASYNC_END(category, id, result)

// Sets the result of the innermost scoped span, on or off. It is otherwise 0, for success.
#define TRACE_SET_RESULT(result) WEFT_INTERNAL_SET_RESULT(result)

// After a co_await: makes the coroutine's span the current one again, for the functions that it
// calls and for the three macros below.
#define TRACE_RESUMED() WEFT_INTERNAL_RESUMED()

#define TRACE_HIERARCHY weft_internal_hierarchy()
#define TRACE_CURRENT_ID weft_current_id()
#define TRACE_ROOT_ID (weft_internal_hierarchy().root + 0)

// Adopts a hierarchy until the scope ends, with no span of its own. This is how a request crosses
// to another thread or machine. It is a declaration.
#define TRACE_SET_HIERARCHY(...) WEFT_INTERNAL_SET_HIERARCHY(__VA_ARGS__)

// ---- Arguments: up to 10 on a span or an instant ----

// An integer, a real, a bool, a string (in C++ also a std::string) or a pointer.
#define TRACE_ARG(key, value) WEFT_INTERNAL_ARG(key, value)
#define TRACE_BYTES(key, pointer, size) weft_internal_bytes(key, pointer, size)

// ---- Other events ----

// TRACE_INSTANT(category, name[, argument...])
#define TRACE_INSTANT(category, ...) WEFT_INTERNAL_INSTANT(category, __VA_ARGS__)

// The value is an integer or a real.
#define TRACE_COUNTER(category, name, value) WEFT_INTERNAL_COUNTER(category, name, value)

// Arrows between the scoped spans that hold the events of one id, also across processes.
#define TRACE_FLOW_BEGIN(category, name, id)                                                       \
    WEFT_INTERNAL_FLOW(WEFT_TRACE_FLOW_BEGIN, category, name, id)
#define TRACE_FLOW_STEP(category, name, id)                                                        \
    WEFT_INTERNAL_FLOW(WEFT_TRACE_FLOW_STEP, category, name, id)
#define TRACE_FLOW_END(category, name, id)                                                         \
    WEFT_INTERNAL_FLOW(WEFT_TRACE_FLOW_END, category, name, id)

enum weft_log_level {
    WEFT_LOG_VERBOSE = 1,
    WEFT_LOG_DEBUG = 2,
    WEFT_LOG_INFO = 3,
    WEFT_LOG_WARNING = 4,
    WEFT_LOG_ERROR = 5,
    WEFT_LOG_FATAL = 6 // only a level: the program goes on
};

// TRACE_LOG(category, level, format, ...): a printf message that belongs to the current span.
#define TRACE_LOG(category, level, ...) WEFT_INTERNAL_LOG(category, level, __VA_ARGS__)

// These replace the kernel's names, and hold for later recordings too.
#define TRACE_THREAD_NAME(name) WEFT_INTERNAL_NAME(weft_internal_name_thread, name)
#define TRACE_PROCESS_NAME(name) WEFT_INTERNAL_NAME(weft_internal_name_process, name)

// ---- Back ends: for a program that wants the events itself, in place of a file ----

enum weft_arg_type {
    WEFT_ARG_NULL = 0, // a string or bytes whose pointer was null
    WEFT_ARG_INT = 1,
    WEFT_ARG_UINT = 2,
    WEFT_ARG_REAL = 3,
    WEFT_ARG_BOOL = 4,
    WEFT_ARG_STRING = 5,
    WEFT_ARG_POINTER = 6,
    WEFT_ARG_BYTES = 7
};

struct weft_arg {
    const char *key;
    enum weft_arg_type type;
    size_t size; // of a string, which need not end in a null byte, or of bytes
    union {
        int64_t integer;
        uint64_t unsigned_integer;
        double real;
        bool boolean;
        const char *string;
        const void *pointer; // also for bytes
    } value;
};

// Later releases may add kinds: ignore those that you do not know.
enum weft_trace_kind {
    WEFT_TRACE_BEGIN = 1,
    WEFT_TRACE_END = 2,
    WEFT_TRACE_ASYNC_BEGIN = 3,
    WEFT_TRACE_ASYNC_END = 4,
    WEFT_TRACE_INSTANT = 5,
    WEFT_TRACE_COUNTER = 6, // has one argument, "value"
    WEFT_TRACE_FLOW_BEGIN = 7,
    WEFT_TRACE_FLOW_STEP = 8,
    WEFT_TRACE_FLOW_END = 9,
    WEFT_TRACE_LOG = 10,
    WEFT_TRACE_THREAD_NAME = 11,
    WEFT_TRACE_PROCESS_NAME = 12
};

// An event and all that it points to are valid during the call. No string is null. An end has the
// category, name, file and line of its begin. Members that do not apply are 0.
struct weft_trace_event {
    size_t size; // of this struct, which later releases may extend
    enum weft_trace_kind kind;
    enum weft_log_level level;
    uint64_t time;     // nanoseconds of CLOCK_BOOTTIME
    uint64_t duration; // of the span that ends
    int64_t result;    // of the span that ends
    uint64_t flow_id;
    struct weft_hierarchy ids; // of the span that begins or ends, or else of the current one
    const char *category;
    const char *name; // for a log, the message
    const char *file;
    unsigned line;
    unsigned arg_count;
    const struct weft_arg *args;
};

// The callbacks run on the threads that trace, several at once, and in signal handlers if those
// trace. They must return, and must not call weft_start, weft_stop or weft_set_categories.
struct weft_backend {
    size_t size; // sizeof(struct weft_backend)
    void *context;
    // Optional. Asked once for each call site, and again at each weft_set_categories.
    bool (*category_enabled)(void *context, const char *category);
    void (*event)(void *context, const struct weft_trace_event *event);
};

// ---- Control ----

// Zero is the default of every member but `size`.
struct weft_options {
    size_t size;            // sizeof(struct weft_options)
    const char *path;       // %p is the process id; by default "weft-%p.fxt"
    uint64_t ring_size;     // keep only the newest events, in this many bytes (16 KiB or more)
    const char *categories; // as for weft_set_categories
    const struct weft_backend *backend; // gets the events, and no file is written
    const char *user_events; // a provider's name: the events go to Linux's user_events instead
};

enum { WEFT_TRACEPARENT_SIZE = 56 }; // with the null byte

#include "trace_internal.h"
#ifdef __cplusplus
#include "trace_openscreen.h"
#endif

#ifndef WEFT_DISABLE

// Starts tracing. `options` may be null, and is copied. Returns 0 or an errno value: EBUSY if
// tracing is on already, EINVAL for bad options, or why the file, or user_events, cannot
// be written.
WEFT_INTERNAL_API int weft_start(const struct weft_options *options);

// Stops tracing and finishes the file, as exit does. No callback runs after it returns.
WEFT_INTERNAL_API void weft_stop(void);

// Selects categories, until the next weft_start, by a list such as "net,db*,-db.pool". A list that
// includes nothing, or null, stands for all that are not excluded. Returns 0 or ENOMEM.
WEFT_INTERNAL_API int weft_set_categories(const char *list);

// The current span's id, or 0. A program's own logger can put it in each line.
WEFT_INTERNAL_API uint64_t weft_current_id(void);

// The clock of events: nanoseconds of CLOCK_BOOTTIME.
WEFT_INTERNAL_API uint64_t weft_now(void); // NOLINT(readability-redundant-declaration)

// Writes the value of a W3C traceparent header: its trace-id is the root, its parent-id the current
// span, and its flags those that were adopted, or else "sampled". If there is no span to name,
// writes an empty string and returns false: send no header then.
WEFT_INTERNAL_API bool weft_to_traceparent(struct weft_hierarchy ids,
                                           char text[WEFT_TRACEPARENT_SIZE]);

// The reverse, for TRACE_SET_HIERARCHY. If `text` is null or not valid, sets `ids` to zeros, under
// which a new trace starts, and returns false. A header names no parent, so `parent` is no id: it
// is 0, or else holds the flags.
WEFT_INTERNAL_API bool weft_from_traceparent(const char *text, struct weft_hierarchy *ids);

#endif
#endif
