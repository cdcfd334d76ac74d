// pipeline.h: from the traces that a command names to the events that it works on.
#pragma once

#include "model/selection.h"
#include "pipeline/clocks/clock_sync.h"
#include "pipeline/inputs.h"
#include "pipeline/rules/rule_set.h"
#include "pipeline/symbolize.h"

// A zeroed pipeline has no inputs and selects everything.
struct pipeline {
    struct inputs inputs;
    struct selection selection;
    struct rule_set rules;
    struct modules modules;
    struct clock_sync clock_sync;
    // Calls clock_sync_fit. That takes a store, which the pipeline knows nothing of. May be NULL.
    bool (*fit_clocks)(struct pipeline *pipeline, struct error *err);
    bool has_overlaps;      // see rules.h
    struct catalog catalog; // of the last run
    bool must_sort;         // once known, so that later runs give the events in the same order
};

struct consumer {
    // Reads all the events, in nested form (nest.h). If they turn out to need sorting or other
    // clocks, reading fails, and this is called again with a new catalog. So it leaves nothing
    // behind on failure.
    bool (*run)(struct reader *events, struct catalog *catalog, void *context, struct error *err);
    void *context;
    bool needs_time_order; // also for one that cannot take back what it has done
    // Takes raw events as they are; with their threads and CPUs, or if it has no use for them,
    // without.
    enum { TAKES_NO_RAW, TAKES_RAW_PLACED, TAKES_RAW } raw;
    bool skip_args, skip_names;     // nothing will look at them
    bool cuts_spans, ignores_names; // see filter.h
    enum symbols_wanted symbols;
    // If set, all events are in order of time, ends too, and all input has been read by the first.
    // So `run` need only take that. This then has the rest, which is closed before the pipeline.
    struct reader **rest;
};

bool pipeline_run(struct pipeline *pipeline, const struct consumer *consumer, struct error *err);
// The same with no selection, and with the clocks as far as they are known.
bool pipeline_run_unfiltered(struct pipeline *pipeline, const struct consumer *consumer,
                             struct error *err);
// Forgets the inputs and all that was learnt of them, so that it can take others.
void pipeline_forget(struct pipeline *pipeline);
void pipeline_deinit(struct pipeline *pipeline);
