// event.h: what every format is read into and written from.
//
// An event is a small fixed struct. What many events share (names, tracks, threads, stacks) is an
// id into the catalog, in which 0 is always "none". What only some events have follows as details.
#pragma once

#include "base/base.h"

enum event_kind {
    // Spans. Those of a track nest by time. With EVENT_KEYED, the track is only the scope of the
    // key, and those of one key nest.
    EVENT_BEGIN,
    EVENT_END, // closes the innermost open begin
    EVENT_INSTANT,
    EVENT_COMPLETE,  // a begin that knows its `dur`
    EVENT_STRAY_END, // an end that had nothing to close

    EVENT_COUNTER, // the track's new `value`
    EVENT_FLOW,    // ties the track's current span to the flow `key`; subtype: flow_step
    EVENT_LOG,     // has FIELD_MESSAGE; subtype: log_level
    EVENT_SWITCH,  // `thread` comes onto `cpu`; subtype: the outgoing thread's thread_state
    EVENT_WAKEUP,  // `waker`, on `cpu`, lets `thread` run again; subtype: wakeup_flags
    EVENT_WAIT,    // the class's name is what `thread` waits for; subtype: wait_kind
    EVENT_SAMPLE,  // `thread` was in `stack`; subtype: cpu_mode
    EVENT_HEAP,    // has FIELD_HEAP_CHANGE: what `stack` allocated or freed on the track's heap
    EVENT_BLOB,    // named data, in FIELD_DATA; subtype: its kind in FXT, or 0
    EVENT_OBJECT,  // a name for the address `key`
    EVENT_KERNEL,  // a row of `ftrace_event`, which the rules make of a kernel event
    EVENT_KINDS,
};

enum event_flag {
    EVENT_KEYED = 1 << 0,
    EVENT_WAS_COMPLETE = 1 << 1, // a begin (with `dur`), end or instant made of a complete event
    EVENT_UNFINISHED = 1 << 2,   // an end that only takes its span off the track: when is unknown
    EVENT_HAS_RESULT = 1 << 3,   // it is in FIELD_RESULT, or else it is 0
    EVENT_TIMELESS = 1 << 4,     // `ts` only keeps the event in its place
    EVENT_HAS_FLOWS = 1 << 5,    // a span's event that has FIELD_FLOW, once or more
    // A flow event whose id is one flow in all processes. Without this, two processes that have
    // one id open each keep their own. The ids in FIELD_FLOW are always global.
    EVENT_GLOBAL_FLOW = 1 << 6,
    EVENT_IN_PROCESS = 1 << 7, // a sample that the process took of itself
    // An end that closes the innermost open begin of its key or track that has its name; or a keyed
    // begin that such an end may close.
    EVENT_ENDS_BY_NAME = 1 << 8,
    // A flow event whose span was filtered out. It moves or frees its flow, and adds no flow.
    EVENT_SPANLESS = 1 << 9,
    // A flow event of the span around it, which only a filter has put right after an instant.
    EVENT_SKIPS_INSTANT = 1 << 10,
    EVENT_ENDLESS = 1 << 11, // a begin, not keyed, that has no end: ends are for those around it
    EVENT_FOLLOWS_GAP = 1 << 12,     // a raw event, before which its stream has lost some; gaps.h
    EVENT_HAS_PARENT_FLOW = 1 << 13, // a begin to which a flow leads, if its parent began before
    EVENT_OVERLAPS = 1 << 14, // a complete event or a keyed begin that does not nest where it is
    EVENT_ONLY_FOR_CLOCKS = 1 << 15, // made by a rule, beside a raw event that is to be shown
};

// An end with these is of a span that is being followed, and has not ended so far.
enum { STILL_OPEN = EVENT_UNFINISHED | EVENT_ENDLESS };

// All but the first add a flow from the span of the flow's last begin or step.
enum flow_step {
    FLOW_BEGIN,
    FLOW_STEP,        // begins the flow if its id is free
    FLOW_END,         // frees the id
    FLOW_BRANCH,      // leaves the flow as it is, so one step can lead to several
    FLOW_BRANCH_NEXT, // the same, to the next span that begins on the track
};

struct flow_link {
    uint64_t id;
    uint32_t step;
    // Only for writers: 0 if both spans are on their threads' own tracks, and otherwise a number
    // that all such flows from one span share.
    uint32_t origin;
};

// Positive for what was allocated, and negative for what was freed.
struct heap_change {
    int64_t count, size;
};

// While following, a span may turn out not to nest after its begin has gone on. It then gets an
// unfinished end, and a copy of its begin on another track. Both have this subtype, and the copy's
// `key` is the track that it has left.
enum { SPAN_MOVES = 1 };

// While following, a begin or a stray end that came after later ones of its track. What was paired
// across its time is not to be trusted.
enum { EDGE_IS_LATE = 2 };

// While following, a flag of a switch: `thread` had been preempted, which its last could not tell.
enum { SWITCH_AMENDS_SWITCH = EVENT_SKIPS_INSTANT };

// The subtype of an end that is no stray if nothing is open, such as that of a track's last state.
enum { SPAN_MAY_BE_ABSENT = 3 };

// The CPU time that a span's thread had used at its event, and for a complete one, in the span.
struct thread_cpu_time {
    int64_t ts, dur;
};
enum { NO_THREAD_TIME = -1 };

// The subtype of a heap's change that only says what was live when a range of time began.
enum { HEAP_CARRIED_OVER = 1 };

// These are the levels of libweft and of recordings too.
enum log_level {
    LEVEL_NONE,
    LEVEL_VERBOSE,
    LEVEL_DEBUG,
    LEVEL_INFO,
    LEVEL_WARNING,
    LEVEL_ERROR,
    LEVEL_FATAL,
    LOG_LEVELS
};

enum thread_state {
    STATE_UNKNOWN,
    STATE_RUNNABLE,
    STATE_ASLEEP,
    STATE_STOPPED,
    STATE_ZOMBIE,
    STATE_DEAD,
    STATE_PREEMPTED,
    STATE_UNINTERRUPTIBLE,
    STATE_TRACED,
    STATE_PARKED,
    STATE_IDLE,
    STATE_EXITING, // how Linux before 4.14 reports a thread's last switch
    STATE_RUNNING, // never that of an outgoing thread
    THREAD_STATES
};

static inline bool state_is_runnable(enum thread_state state) {
    return state == STATE_RUNNABLE || state == STATE_PREEMPTED;
}

static inline bool state_has_exited(enum thread_state state) {
    return state == STATE_ZOMBIE || state == STATE_DEAD || state == STATE_EXITING;
}

static inline bool state_is_blocked(enum thread_state state) {
    return state != STATE_UNKNOWN && state != STATE_RUNNING && !state_is_runnable(state) &&
           !state_has_exited(state);
}

enum wakeup_flag {
    WAKEUP_IN_INTERRUPT = 1 << 0, // so `waker` is only the thread that was interrupted
    // Linux's sched_wakeup, which finishes what a sched_waking began, perhaps on another CPU.
    WAKEUP_IS_COMPLETION = 1 << 1,
    // While following: the thread had blocked, which its last switch could not tell.
    WAKEUP_AMENDS_SWITCH = 1 << 2,
};

// The subtype of a raw event: what its reader knows of it.
enum raw_flag {
    RAW_IN_INTERRUPT = 1 << 0, // an interrupt recorded it
    RAW_IS_MODELLED = 1 << 1,  // the reader has made the switch or the wakeup, so rules do not
    RAW_HAS_PROCESS = 1 << 2,  // its `key` is the process that its marker names (atrace.h)
};

enum wait_kind {
    WAIT_ON_OBJECT, // such as a queue: the thread is blocked on it, or is about to block
    // Linux's sched_blocked_reason, which comes afterwards: the kernel's function that it was in.
    WAIT_IN_FUNCTION,
    WAIT_FOR_IO, // the same, and it waited for input or output
};

// What a thread waits for from the moment that another takes it out of the scheduler's hands.
#define WAIT_AS_SUSPENDED "(suspended)"
#define WAIT_AS_DELETED "(deleted)"

enum cpu_mode {
    MODE_UNKNOWN,
    MODE_KERNEL,
    MODE_USER,
    MODE_HYPERVISOR,
    MODE_GUEST_KERNEL,
    MODE_GUEST_USER,
    CPU_MODES
};

enum { NO_CPU = -1, MAX_CPUS = 1 << 16 };
enum { MAX_ARG_DEPTH = 128 }; // readers bound their trees, so that others can recurse

// Details are a tree, laid out flat in preorder: each is this header and then `size` bytes, padded
// to a whole word. The bytes of a struct or an array are the details of its members. Nothing in
// them points outside, so memcpy copies them.
struct detail {
    uint32_t field; // its name and type, in the catalog
    uint32_t size;
    union detail_word {
        int64_t integer;
        uint64_t natural;
        double real;
    } data[];
};

// The model's own fields. Any other is one of the event's arguments.
enum {
    FIELD_IDS = 1, // a struct span_ids; always the first detail
    FIELD_RESULT,
    FIELD_MESSAGE,
    FIELD_DATA,
    FIELD_FLOW,        // a struct flow_link
    FIELD_HEAP_CHANGE, // a struct heap_change
    FIELD_PERIOD,      // how many of its counter's events a sample stands for
    FIELD_ACTIVITY,    // a struct activity_mark, on a raw event
    FIELD_WEIGHT,      // what a sample cost, such as the latency of a load
    FIELD_SAMPLES,     // how many a sum of samples has; its FIELD_PERIOD is that of them all
    FIELD_FLOW_ORDER,  // where a filter met an event with flow steps, which it may let out later
    FIELD_THREAD_TIME, // see event_thread_time; only FIELD_IDS comes before it
    FIELD_STACK,       // at which a span began or ended
    // For a span that has no thread, whose children may run side by side on other tracks.
    FIELD_AWAITED, // on its end: for how long only such children ran, which is not self time
    FIELD_CALLERS, // on the begin of such a child: its ancestors' names, each with a terminator
    FIRST_ARG_FIELD,
};

struct event {
    int64_t ts; // nanoseconds
    const struct detail *details;
    union {
        int64_t dur;
        uint64_t key;
        double value;
        struct {
            uint32_t stack;
            uint32_t thread_name; // of a sample: a string, if the thread may have had others
        };
        struct {
            int32_t priority;
            union { // threads
                uint32_t outgoing, waker;
            };
        };
    };
    uint8_t kind, subtype;
    uint16_t flags;
    int32_t cpu;
    uint32_t class;        // name, category and call site
    uint32_t details_size; // in bytes
    uint32_t track;
    uint32_t thread; // that it happened on
};

// All but its time and the address of its details, for those who keep it as bytes.
#define EVENT_REST_SIZE (sizeof(struct event) - offsetof(struct event, key))
#define event_rest(of) ((char *)(of) + offsetof(struct event, key))

// Several threads write these to one track, each in an order of its own.
static inline bool event_shares_track(const struct event *event) {
    return (event->flags & EVENT_KEYED) | (event->kind == EVENT_COUNTER);
}

static inline bool event_is_scheduling(const struct event *event) {
    return event->kind >= EVENT_SWITCH && event->kind <= EVENT_WAIT;
}

// Samples or allocations from a profile that has only their sums, and not their times.
static inline bool event_is_sum(const struct event *event) {
    return event->flags & EVENT_TIMELESS &&
           (event->kind == EVENT_SAMPLE || event->kind == EVENT_HEAP);
}

struct trace_id {
    uint64_t low, high;
};

// Of a span. An instant or a log has no id of its own, and its parent is the span that it is in.
struct span_ids {
    struct trace_id id, parent, root;
};

// The span that a raw event says it starts, stops or is in. An id that it does not give is 0.
struct activity_mark {
    struct trace_id id, related;
    enum { ACTIVITY_GOES_ON, ACTIVITY_STARTS, ACTIVITY_STOPS } step;
};

static inline bool trace_id_equal(struct trace_id a, struct trace_id b) {
    return a.low == b.low && a.high == b.high;
}

static inline bool trace_id_is_set(struct trace_id id) {
    return id.low || id.high;
}

static inline size_t detail_footprint(size_t size) {
    const size_t word = sizeof(union detail_word);
    return sizeof(struct detail) + (size + word - 1) / word * word;
}

static inline const struct detail *detail_next(const struct detail *detail) {
    return (const struct detail *)((const char *)detail + detail_footprint(detail->size));
}

static inline struct text detail_text(const struct detail *detail) {
    return (struct text){(const char *)detail->data, detail->size};
}

#define details_each(item, first, size)                                                            \
    for (const struct detail *item = (first); (uintptr_t)item < (uintptr_t)(first) + (size);       \
         item = detail_next(item))
#define event_each_detail(item, event) details_each (item, (event)->details, (event)->details_size)
#define event_each_arg(item, event)                                                                \
    event_each_detail (item, event)                                                                \
        if (item->field >= FIRST_ARG_FIELD)
#define detail_each_child(item, parent)                                                            \
    details_each (item, (const struct detail *)(parent)->data, (parent)->size)

static inline const struct detail *event_find(const struct event *event, uint32_t field) {
    event_each_detail (detail, event)
        if (detail->field == field)
            return detail;
    return NULL;
}

static inline const struct span_ids *event_ids(const struct event *event) {
    if (event->details_size == 0 || event->details->field != FIELD_IDS)
        return NULL;
    return (const struct span_ids *)event->details->data;
}

// A span's id may be 0, if its caller chose that.
static inline bool event_has_own_id(const struct event *event) {
    const struct span_ids *ids = event_ids(event);
    return ids && (event->kind == EVENT_BEGIN || trace_id_is_set(ids->id));
}

static inline int64_t event_result(const struct event *event) {
    const struct detail *result =
        event->flags & EVENT_HAS_RESULT ? event_find(event, FIELD_RESULT) : NULL;
    return result ? result->data->integer : 0;
}

// 0 if it has none.
static inline uint64_t event_word(const struct event *event, uint32_t field) {
    const struct detail *word = event_find(event, field);
    return word ? word->data->natural : 0;
}

// 0 if it is not known.
static inline uint64_t event_period(const struct event *event) {
    return event_word(event, FIELD_PERIOD);
}

// The detail lacks `dur` unless there is one.
static inline struct thread_cpu_time detail_thread_time(const struct detail *detail) {
    return (struct thread_cpu_time){
        detail->data[0].integer,
        detail->size == sizeof(struct thread_cpu_time) ? detail->data[1].integer : NO_THREAD_TIME};
}

// NULL if it has none.
static inline const struct detail *event_thread_time(const struct event *event) {
    size_t place = event_ids(event) ? detail_footprint(sizeof(struct span_ids)) : 0;
    if (event->details_size == place)
        return NULL;
    const struct detail *detail = place ? detail_next(event->details) : event->details;
    return detail->field == FIELD_THREAD_TIME ? detail : NULL;
}

// 0 if it has none.
static inline uint32_t event_stack(const struct event *event) {
    if (event->kind == EVENT_SAMPLE || event->kind == EVENT_HEAP)
        return event->stack;
    return event->kind <= EVENT_STRAY_END ? event_word(event, FIELD_STACK) : 0;
}

static inline int64_t event_awaited(const struct event *end) {
    return likely(!end->details_size) ? 0 : (int64_t)event_word(end, FIELD_AWAITED);
}

// NULL unless the detail is a FIELD_FLOW.
static inline const struct flow_link *detail_flow(const struct detail *detail) {
    return detail->field == FIELD_FLOW ? (const struct flow_link *)detail->data : NULL;
}

static inline struct heap_change event_heap_change(const struct event *event) {
    const struct detail *change = event_find(event, FIELD_HEAP_CHANGE);
    return change ? (struct heap_change){change->data[0].integer, change->data[1].integer}
                  : (struct heap_change){0};
}

static inline struct text event_text(const struct event *event, uint32_t field) {
    const struct detail *detail = event_find(event, field);
    return detail ? detail_text(detail) : text_of("");
}

// Both ends are inclusive. It is empty while `start` is after `end`.
struct time_range {
    int64_t start, end;
};

#define NO_TIME_RANGE ((struct time_range){INT64_MAX, INT64_MIN})

static inline void time_range_include(struct time_range *range, const struct event *event) {
    if (event->flags & EVENT_TIMELESS)
        return;
    int64_t end = event->kind == EVENT_COMPLETE ? add_clamped(event->ts, event->dur) : event->ts;
    range->start = MIN(range->start, event->ts);
    range->end = MAX(range->end, end);
}

static inline bool event_moves_span(const struct event *event) {
    return event->kind <= EVENT_END && event->subtype == SPAN_MOVES;
}

static inline bool event_is_late_edge(const struct event *event) {
    return event->subtype == EDGE_IS_LATE &&
           (event->kind == EVENT_BEGIN || event->kind == EVENT_STRAY_END);
}
