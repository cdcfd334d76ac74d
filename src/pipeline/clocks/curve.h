// curve.h: the correction of a clock whose drift changes, or that restarts, as lines in a row.
#pragma once

#include "pipeline/clocks/fit.h"

// Each line holds from its `from` on, and the first one before that too.
struct clock_piece {
    int64_t from;
    struct clock_line line;
};

// With no pieces it corrects nothing. It keeps times in their order.
typedef VEC(struct clock_piece) clock_curve;

// The last time before a restart, and the first after it.
struct clock_break {
    int64_t last, first;
};

typedef VEC(struct clock_break) clock_breaks;

// Replaces the curve, which is a single line unless the bounds speak against that. There is at
// least one bound, and they get sorted. The breaks are in order. Gives the curve's first
// correction, its mean drift and its worst margin.
struct clock_line fit_curve(clock_bounds *floors, clock_bounds *ceilings,
                            const clock_breaks *breaks, clock_curve *curve);
int64_t curve_time(const clock_curve *curve, int64_t ts);
