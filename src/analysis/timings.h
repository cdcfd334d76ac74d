// timings.h: the durations, self time and failures of spans, by name or in groups of one's own.
//
// Self time is a span's own less that of the spans directly inside it on its track, whether or not
// those are kept, and less its FIELD_AWAITED. So the events are not filtered by name, and the
// selection's names apply here.
#pragma once

#include "analysis/span_timer.h"
#include "analysis/state_times.h"
#include "base/spool.h"
#include "model/event.h"
#include "model/selection.h"

// A finished span in one word: its duration, or if it failed, the complement of that.
typedef int64_t outcome;

static inline int64_t outcome_duration(outcome span) {
    return span < 0 ? ~span : span;
}

struct span_sums {
    int64_t finished, unfinished, failures, total, self, max;
};

static inline void span_sums_add(struct span_sums *to, const struct span_sums *more) {
    *to = (struct span_sums){to->finished + more->finished,     to->unfinished + more->unfinished,
                             to->failures + more->failures,     add_clamped(to->total, more->total),
                             add_clamped(to->self, more->self), MAX(to->max, more->max)};
}

struct timing {
    uint32_t key; // a name in the catalog, or a group
    struct span_sums sums;
    struct state_times states; // of the finished spans' threads

    // The rest is private.
    VEC(outcome) recent;
    VEC(uint64_t) chunks; // offsets in the spool
};

// Zeroed but for its catalog and selection, it is empty.
struct timings {
    const struct catalog *catalog;
    const struct selection *selection;
    const struct state_clock *states; // may be NULL
    VEC(struct timing) all;           // may be sorted after the last event
    struct spool spool;

    // The rest is private.
    VEC(uint32_t) name_of_class, place_of_key; // each is one more than that
    VEC(span_timer) tracks;
};

enum { GROUP_BY_NAME = 0 };

// Takes events in nested form, and passes over those that are not of spans. A span is in the group
// that came with its begin. Either all of them have one, or none does.
void timings_add(struct timings *timings, const struct event *event, uint32_t group);
// For the end of a span that is not to count. Its time still comes off the span around it.
void timings_pass(struct timings *timings, const struct event *end);
// Adds the outcomes to an array that has room for them, in the order in which their spans ended.
void timings_read(struct timings *timings, const struct timing *timing, outcome *into);
void timings_deinit(struct timings *timings);

// Makes durations of outcomes, in place or not.
static inline void copy_durations(int64_t *into, const outcome *spans, size_t count) {
    for (size_t i = 0; i < count; i++)
        into[i] = outcome_duration(spans[i]);
}
