// selection.h: what --from, --until, --name, --category, --pid and --tid ask for.
#pragma once

#include "base/error.h"
#include "model/catalog.h"
#include "model/event.h"

struct time_bound {
    enum {
        BOUND_NONE,
        BOUND_ABSOLUTE,
        BOUND_AFTER_START,
        BOUND_BEFORE_END,
        BOUND_TIME_OF_DAY, // see time_of_day.h for these two
        BOUND_DATE,
    } kind;
    int64_t ns;
    bool is_utc;
};

static inline bool bound_is_by_wall_clock(struct time_bound bound) {
    return bound.kind >= BOUND_TIME_OF_DAY;
}

// The times that a selection's bounds come to. A bound that counts from the trace's start or end,
// or is a time of day, is resolved by whoever first knows those: a reader that can tell, or else
// the order stage.
struct time_window {
    struct time_bound from, until;
    bool is_resolved;
    struct time_range range;
    enum { WINDOW_IS_SOUND, WINDOW_LACKS_WALL_CLOCK, WINDOW_IS_REVERSED } fault;
    // Events outside still count, since they may begin or end a span, or say what a CPU runs.
    bool needs_history;
};

struct time_window time_window_of(struct time_bound from, struct time_bound until);
// `trace` is the range of all of the trace's events.
void time_window_resolve(struct time_window *window, const struct catalog *catalog,
                         struct time_range trace);
// Fails if a time of day has turned out to make no sense for the trace.
bool time_window_ok(const struct time_window *window, struct error *err);

typedef VEC(char *) pattern_list; // globs
typedef VEC(int64_t) number_list;

// An empty list takes everything, so a zeroed selection does too.
struct selection {
    struct time_bound from, until;
    pattern_list names, categories;
    number_list pids, tids;
};

// After how long the user says that clocks wrap. At most one member is not 0.
struct wrap_period {
    uint64_t ticks;
    int64_t ns;
};

// Takes nanoseconds, or a decimal number with a unit from ns to h.
bool parse_duration(const char *text, int64_t *ns);
// Takes a time as the trace has it, or +DURATION after its start, or -DURATION before its end, or a
// time of day.
bool parse_time_bound(const char *text, struct time_bound *bound);

static inline bool selection_has_names(const struct selection *s) {
    return s->names.count || s->categories.count;
}

static inline bool selection_has_threads(const struct selection *s) {
    return s->pids.count || s->tids.count;
}

static inline bool selection_has_times(const struct selection *s) {
    return s->from.kind != BOUND_NONE || s->until.kind != BOUND_NONE;
}

static inline bool selection_takes_all(const struct selection *s) {
    return !selection_has_names(s) && !selection_has_threads(s) && !selection_has_times(s);
}

// As far as can be told without the trace.
bool selection_range_is_reversed(const struct selection *s);
bool selection_takes_name(const struct selection *s, const struct catalog *catalog, uint32_t name,
                          uint32_t category);
// Either may be 0, for an event that has none.
bool selection_takes_thread(const struct selection *s, const struct catalog *catalog,
                            uint32_t process, uint32_t thread);
void selection_deinit(struct selection *s);

// Remembers which classes a selection takes by their names. Zeroed but for that, it is ready.
struct class_test {
    const struct selection *selection;
    VEC(struct class_verdict { bool is_known, is_taken; }) verdicts, profile_verdicts;
};

bool class_test_takes(struct class_test *test, const struct catalog *catalog, uint32_t class);
// A sample also goes by the name of its profile (sampled_event.h).
bool class_test_takes_event(struct class_test *test, const struct catalog *catalog,
                            const struct event *event);
void class_test_deinit(struct class_test *test);
