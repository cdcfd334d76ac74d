// compare.h: what changed between two sets of runs, and whether that is more than noise.
// docs/diff.md gives the method.
#pragma once

#include "reports/diff/runs.h"

enum { CONFIDENCE_PERCENT = 99 }; // that all the intervals hold at once

// For one run: the mean over the side's runs, or for the percentiles, the median.
struct side_summary {
    double count, failures, unfinished, total, self;
    bool has_durations;
    int64_t p50, p99;
};

// In per cent of the old level.
struct change {
    bool is_known, has_interval;
    double percent, low, high;
};

enum verdict {
    VERDICT_SLOWER,
    VERDICT_FASTER,
    VERDICT_NEVER_ENDS, // and they all used to
    VERDICT_NEW,
    VERDICT_GONE,
    VERDICT_NOISE, // this and the next are no findings
    VERDICT_TOO_FEW,
};

struct comparison {
    char *name;
    struct side_summary sides[SIDES];
    struct change changes[BANDS];
    enum verdict verdict;
    enum band band; // that the verdict is on
};

// Findings come first, and each kind in the order of the time that it gains or loses in a run.
typedef VEC(struct comparison) comparisons;

void compare_runs(const struct runs *runs, comparisons *out);
void comparisons_deinit(comparisons *all);

static inline bool is_finding(const struct comparison *c) {
    return c->verdict < VERDICT_NOISE;
}

static inline double time_lost(const struct comparison *c) {
    return c->sides[NEW_SIDE].total - c->sides[OLD_SIDE].total;
}

static inline bool is_slower_by(struct change change, double percent) {
    return change.has_interval && change.low > 0 && change.percent > percent;
}

// The first that is slower by that much, or else BANDS.
static inline enum band slower_band(const struct comparison *c, double percent) {
    enum band band = 0;
    while (band < BANDS && !is_slower_by(c->changes[band], percent))
        band++;
    return band;
}

static inline bool is_regression(const struct comparison *c, double percent) {
    return slower_band(c, percent) < BANDS ||
           (c->verdict == VERDICT_NEVER_ENDS && __builtin_isfinite(percent));
}
