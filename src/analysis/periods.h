// periods.h: how regularly a span or an instant recurs, and whether it meets a deadline.
//
// An interval goes from one begin to the next of that name on that thread, unless events were lost
// between them. A response goes to the span's end from its release: the thread's last wakeup since
// the span before it, or with none, its own begin.
#pragma once

#include "analysis/scope.h"

#define NO_DEADLINE INT64_MAX

struct extreme {
    int64_t value;
    int64_t ts; // at which that interval or response starts
};

struct periodic {
    uint32_t name;
    uint32_t track, thread; // of the first; the thread is the track's, and may be 0
    int64_t count, unfinished;
    int64_t intervals, period; // their number and their median
    struct extreme shortest, longest;
    struct extreme response; // the longest
    int64_t misses, first_miss_at;
};

typedef VEC(struct periodic) periodic_list;

// The interval that is furthest from the period, with that distance.
static inline struct extreme periodic_jitter(const struct periodic *p) {
    struct extreme early = {p->period - p->shortest.value, p->shortest.ts},
                   late = {p->longest.value - p->period, p->longest.ts};
    return early.value > late.value ? early : late;
}

// Of the spans in scope that begin in the range, and have the selection's names. In order of name.
bool find_periods(periodic_list *out, const struct scope *scope, const struct selection *selection,
                  int64_t deadline, struct error *err);
