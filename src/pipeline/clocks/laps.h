// laps.h: makes the times of a trace go on, where the user says that its clock wraps.
//
// Formats other than CTF promise no order, so each time is put in the lap nearest to the last.
#pragma once

#include "base/base.h"

// Zeroed but for its period, it is before the first time.
struct laps_counter {
    int64_t period;
    int64_t last, lap, most_laps;
    bool has_started;
};

static inline int64_t laps_unwrap(struct laps_counter *laps, int64_t ts) {
    int64_t step = laps->has_started ? ts - laps->last : 0, shift;
    laps->lap += (step < -laps->period / 2) - (step > laps->period / 2 && laps->lap > 0);
    laps->most_laps = MAX(laps->most_laps, laps->lap);
    laps->last = ts;
    laps->has_started = true;
    return __builtin_mul_overflow(laps->lap, laps->period, &shift) ? INT64_MAX
                                                                   : add_clamped(ts, shift);
}
