// pipeline.h: from the traces that a command names to the events that it works on.
#pragma once

#include "model/selection.h"
#include "pipeline/cached.h"
#include "pipeline/clocks/clock_sync.h"
#include "pipeline/inputs.h"
#include "pipeline/live/follow.h"
#include "pipeline/rules/rule_set.h"
#include "pipeline/symbolize.h"

// A zeroed pipeline has no inputs and selects everything.
struct pipeline {
    struct inputs inputs;
    struct follow_request follow; // if it has `following`, that takes the place of the inputs
    struct selection selection;
    struct rule_set rules;
    struct buffer descriptor_sets; // see read_request
    struct modules modules;
    struct load_cache cache;
    struct clock_sync clock_sync;
    const volatile int *cancel; // see cancel.h
    uint64_t still_running;     // processes whose further events the inputs are known to lack
    uint64_t dropped;           // events that are lost, and that no input counts
    struct catalog catalog;     // of the last run
    struct time_window window;  // likewise
    bool has_negative_times;    // likewise; see shift.h
};

struct consumer {
    // Reads all the events, in nested form (nest.h).
    bool (*run)(struct reader *events, struct catalog *catalog, void *context, struct error *err);
    void *context;
    bool needs_time_order; // of all tracks together, but for the ends that nesting makes
    // Takes raw events as they are; with their threads and CPUs, or if it has no use for them,
    // without.
    enum { TAKES_NO_RAW, TAKES_RAW_PLACED, TAKES_RAW } raw;
    bool needs_times_from_zero; // see shift.h
    bool skip_args, skip_names; // nothing will look at them
    bool skip_instants;         // likewise, but for the times of the first and the last
    bool cuts_spans, ignores_names, keeps_open_states; // see filter.h
    bool takes_late_events; // while following, as LATE_STAYS gives them (nest.h)
    bool forgets; // it takes late events, and has a keeper for the ids that it holds (sweep.h)
    bool lacks_kernel_tables; // see rules.h
    bool wants_placeholders;  // see read_request
    bool takes_losses;        // out of the diagnostics' `lost_ranges`, so that those need no limit
    bool wants_raw_stacks;    // see rules.h
    enum symbols_wanted symbols;
};

// Starts a new catalog, and decodes each byte of the inputs once. The consumer's `run` is not used.
// The reader is closed before the pipeline is used again.
struct reader *pipeline_open(struct pipeline *pipeline, const struct consumer *consumer);
// Does that, and runs the consumer.
bool pipeline_run(struct pipeline *pipeline, const struct consumer *consumer, struct error *err);
// NULL unless just one of its inputs is a pipe.
struct listed_input *pipeline_open_pipe(struct pipeline *pipeline);
// Waits until that pipe proves slow, and then has the pipeline follow it. False if it ends first,
// or is cut off since `following` stops.
bool pipeline_follow_slow_pipe(struct pipeline *pipeline, struct listed_input *pipe,
                               const struct consumer *consumer, struct following *following);
// Forgets the inputs, so that it can take others.
void pipeline_forget(struct pipeline *pipeline);
void pipeline_deinit(struct pipeline *pipeline);
