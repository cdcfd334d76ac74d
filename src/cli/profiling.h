// profiling.h: the options that `flame` and `top` share, which say what profile to show.
#pragma once

#include "cli/reading.h"
#include "reports/gather.h"

// A zeroed one is ready.
struct profiling {
    char *of;
    word_list in;
    struct profile_request request;
    struct call_tree tree;
};

#define MEASURE_NAMES "cpu, blocked, wall, allocated, allocations, peak, leaked, spans"

// clang-format off
#define PROFILING_OPTIONS(p)                                                                       \
    {"of", .value_name = "WHAT", .text = &(p).of,                                                  \
     .help = "what to weigh", .choices = MEASURE_NAMES},                                                                       \
    {"in", .value_name = "GLOB", .list = &(p).in,                                                  \
     .help = "only what a span of this name held or caused; may be repeated"},                     \
    {"failed", .flag = &(p).request.only_failed,                                                   \
     .help = "only what ran inside a span that failed; with --in, one of those"}
// clang-format on

// Makes the request of the parsed options. Exits on wrong usage.
void profiling_settle(struct profiling *profiling, const struct command *command);
// Fills the tree.
bool profiling_run(struct profiling *profiling, struct reading *reading);
void profiling_deinit(struct profiling *profiling);
