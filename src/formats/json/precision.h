// precision.h: how finely a file gives the times of its complete events.
//
// A writer rounds a start and a duration apart, so a child can seem to end after its parent.
#pragma once

#include "base/json_numbers.h"

// A zeroed one has seen no times.
struct json_precision {
    unsigned decimals; // the most that a time has needed, up to those of a nanosecond
    int64_t latest;
};

void json_precision_refine(struct json_precision *precision, int64_t ts, int64_t dur);
void json_precision_join(struct json_precision *precision, struct json_precision other);
// How many nanoseconds an end may be off.
uint16_t json_rounding(struct json_precision precision);

static inline void json_precision_add(struct json_precision *precision, int64_t ts, int64_t dur) {
    precision->latest = MAX(precision->latest, ts);
    if (precision->decimals < US_DECIMALS && (ts % NS_PER_US | dur % NS_PER_US))
        json_precision_refine(precision, ts, dur);
}
