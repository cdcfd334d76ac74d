#include "pipeline/clocks/fit.h"

#include <math.h>

#define MAX_DRIFT 0.05 // more than an RC oscillator's
// More than a crystal's. Seen from one side, a queue that grows looks just like drift.
#define MAX_ONE_WAY_DRIFT 0.001

enum { BISECTIONS = 56, FEWEST_TO_SHOW_DRIFT = 5 };

// Bounds are taken relative to the first, so that doubles have digits enough.
struct point {
    double x, y;
};

struct problem {
    struct clock_bound base;
    const clock_bounds *floors, *ceilings;
    struct point mean; // of all the bounds, which stands in for a kind that there is none of
};

static struct point point_of(const struct problem *p, struct clock_bound bound) {
    return (struct point){(double)subtract_clamped(bound.time, p->base.time),
                          (double)subtract_clamped(bound.correction, p->base.correction)};
}

// The bound that a line of this slope meets first, with the line's height at x = 0 as its `y`.
// `side` is 1 for floors and -1 for ceilings.
static struct point tightest(const struct problem *p, const clock_bounds *bounds, double drift,
                             int side) {
    struct point best = {p->mean.x, p->mean.y - drift * p->mean.x};
    vec_each (bound, bounds) {
        struct point point = point_of(p, *bound);
        point.y -= drift * point.x;
        if (bound == bounds->at || side * (point.y - best.y) > 0)
            best = point;
    }
    return best;
}

// The room between floors and ceilings is a concave function of the drift.
struct room {
    double floor, ceiling, slope;
};

static struct room room_at(const struct problem *p, double drift) {
    struct point floor = tightest(p, p->floors, drift, 1);
    struct point ceiling = tightest(p, p->ceilings, drift, -1);
    return (struct room){floor.y, ceiling.y, floor.x - ceiling.x};
}

static double width_at(const struct problem *p, double drift) {
    struct room room = room_at(p, drift);
    return room.ceiling - room.floor;
}

static double widest_drift(const struct problem *p) {
    double low = -MAX_DRIFT, high = MAX_DRIFT;
    for (int i = 0; i < BISECTIONS; i++) {
        double middle = (low + high) / 2, slope = room_at(p, middle).slope;
        if (slope == 0)
            break;
        *(slope > 0 ? &low : &high) = middle;
    }
    return (low + high) / 2;
}

// There is room at `enough`, and none at 0.
static double least_drift_with_room(const struct problem *p, double enough) {
    double too_little = 0;
    for (int i = 0; i < BISECTIONS; i++) {
        double middle = (too_little + enough) / 2;
        *(width_at(p, middle) > 2 ? &enough : &too_little) = middle; // 2 ns are for rounding
    }
    return enough;
}

static bool is_at_limit(double drift) {
    return fabs(drift) >= 0.99 * MAX_DRIFT;
}

// If all messages one way came before all those back, any drift up to the limit makes more room. So
// would squeezing a lone child span into the middle of its parent.
static double choose_drift(const struct problem *p) {
    double best = widest_drift(p), widest = width_at(p, best), level = width_at(p, 0);

    if (!p->floors->count || !p->ceilings->count) { // the widths are minus the mean delays
        bool are_enough = p->floors->count + p->ceilings->count >= FEWEST_TO_SHOW_DRIFT;
        return fabs(best) < MAX_ONE_WAY_DRIFT && are_enough && widest > level / 2 ? best : 0;
    }
    if (!is_at_limit(best))
        return level >= 0 && level >= widest / 2 ? 0 : best;
    return level < 0 && widest > 0 ? least_drift_with_room(p, best) : 0;
}

struct clock_line fit_clock(const clock_bounds *floors, const clock_bounds *ceilings) {
    const clock_bounds *some = floors->count ? floors : ceilings;
    struct problem p = {*some->at, floors, ceilings};
    vec_each (bound, some) {
        p.mean.x += point_of(&p, *bound).x / (double)some->count;
        p.mean.y += point_of(&p, *bound).y / (double)some->count;
    }
    double drift = choose_drift(&p), slack = drift != 0; // for the rounding of each time
    struct room room = room_at(&p, drift);
    bool has_both = floors->count && ceilings->count;
    double height = !ceilings->count ? room.floor + slack
                    : !floors->count ? room.ceiling - slack
                                     : (room.floor + room.ceiling) / 2;
    return (struct clock_line){p.base.time, add_clamped(p.base.correction, round_clamped(height)),
                               drift, has_both ? (room.ceiling - room.floor) / 2 : 0,
                               has_both && room.ceiling < room.floor &&
                                   is_at_limit(widest_drift(&p))};
}
