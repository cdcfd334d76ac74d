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

// In per cent of the old level; for failures, in percentage points of their share.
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
    VERDICT_INCONCLUSIVE, // this and the rest are no findings
    VERDICT_NOISE,
    VERDICT_TOO_FEW,
};

struct comparison {
    char *name;
    struct side_summary sides[SIDES];
    struct change changes[BANDS];
    enum verdict verdict;
    enum band band; // that the verdict is on
    bool is_regression;
    bool is_in_doubt; // it is none, but one is not ruled out
};

// Findings come first, and each kind in the order of the time that it gains or loses in a run.
typedef VEC(struct comparison) comparisons;

// The threshold of a regression is in per cent, and infinite if there is none.
void compare_runs(const struct runs *runs, double threshold, comparisons *out);
void comparisons_deinit(comparisons *all);

static inline bool is_finding(const struct comparison *c) {
    return c->verdict < VERDICT_INCONCLUSIVE;
}

static inline double time_lost(const struct comparison *c) {
    return c->sides[NEW_SIDE].total - c->sides[OLD_SIDE].total;
}
