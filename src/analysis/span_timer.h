// span_timer.h: self time, which is a span's duration less that of the spans directly inside it.
//
// A span that never ended has no time of its own. It counts in the span around it with the time of
// the spans that it holds.
#pragma once

#include "base/vec.h"

struct timed_span {
    int64_t start, inner;
    uint64_t note; // the caller's
};

// The open spans of one track. A zeroed one has none.
typedef VEC(struct timed_span) span_timer;

struct span_times {
    int64_t dur, self;
    uint64_t note; // that came with its begin
};

static inline void span_timer_begin(span_timer *timer, int64_t ts, uint64_t note) {
    *vec_add(timer) = (struct timed_span){ts, 0, note};
}

// Before its end: the innermost span has waited for so long for children on other tracks.
static inline void span_timer_await(span_timer *timer, int64_t awaited) {
    if (unlikely(awaited))
        vec_last(timer)->inner = add_clamped(vec_last(timer)->inner, awaited);
}

static inline struct span_times span_timer_end(span_timer *timer, int64_t ts, bool is_finished) {
    const struct timed_span *span = &timer->at[--timer->count];
    int64_t dur = is_finished ? subtract_clamped(ts, span->start) : span->inner;
    if (timer->count)
        vec_last(timer)->inner = add_clamped(vec_last(timer)->inner, dur);
    return (struct span_times){dur, subtract_clamped(dur, span->inner), span->note};
}
