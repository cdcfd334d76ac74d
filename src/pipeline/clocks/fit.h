// fit.h: the straight line that corrects a clock, found from bounds on it.
//
// A message that came to the clock's device cannot have come before it was sent. So it puts a floor
// under the correction at that time, and one that left puts a ceiling on it. The line is the one
// that stays farthest from both. If the two ways are about equally quick, that is the truth.
#pragma once

#include "base/vec.h"

struct clock_bound {
    int64_t time, correction; // on the clock, and what is added to it
};

typedef VEC(struct clock_bound) clock_bounds;

struct clock_line {
    int64_t origin, offset; // the correction at a time t is offset + drift * (t - origin)
    double drift;
    // To the nearest floor and ceiling alike; negative if no line lies between them. With only one
    // kind the line touches the nearest, and this is 0.
    double margin;
    bool wants_more_drift; // than is allowed
};

// There is at least one bound. Drift is 0 unless the bounds speak for it, and is within 5%.
struct clock_line fit_clock(const clock_bounds *floors, const clock_bounds *ceilings);
