// runs.h: reduces each run to a few figures for each subject, which is a span's name or its path.
//
// Runs are read one at a time, so memory grows with their number and not with their sizes.
#pragma once

#include "analysis/call_tree.h"
#include "analysis/timings.h"
#include "base/statistics.h"
#include "pipeline/pipeline.h"

enum side { OLD_SIDE, NEW_SIDE, SIDES };

// What is compared of a subject, and the scale on which its noise is much the same at any level.
enum band {
    BAND_TYPICAL,  // the mean log of the middle 80% of the durations
    BAND_TAIL,     // the same of those from p95 to p99
    BAND_MEAN,     // the log of their mean, which a few slow ones move
    BAND_TOTAL,    // the log of their sum
    BAND_FAILURES, // twice the arcsine of the root of the share that failed
    BANDS
};

// Without degrees of freedom, its noise is not known.
struct level {
    bool is_known;
    double mean;
    struct variance noise;
};

struct run_figures {
    struct span_sums sums;
    int64_t p50, p99; // if any span finished
    struct level levels[BANDS];
};

typedef VEC(struct run_figures) figures_by_run;

// Zeroed but for the first two, it is empty.
struct runs {
    bool by_path;
    bool of_cpu_time;  // a span's duration is the time for which its thread ran in it
    bool lacks_states; // for that, in the last run, which is then no damage but the wrong input
    size_t counts[SIDES];
    bool is_cut[SIDES];        // some run lacks its start, its end, or anything between
    bool is_lossy[SIDES];      // the last of those, which takes the long spans more than the short
    struct call_tree subjects; // by name, all are children of the root
    // By node. The runs in which a subject does not come up are left out.
    VEC(struct subject_runs { figures_by_run sides[SIDES]; }) figures;
};

// Reads the pipeline's inputs as one more run.
bool runs_add(struct runs *runs, enum side side, struct pipeline *pipeline, struct error *err);
void subject_format(struct buffer *out, const struct runs *runs, uint32_t subject);
void runs_deinit(struct runs *runs);
