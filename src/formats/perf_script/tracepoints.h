// tracepoints.h: makes kernel events of the tracepoints that `perf script` has printed, so that the
// rules make the same of them as of those in perf.data.
#pragma once

#include "formats/ftrace/text_classes.h"

// Zeroed, it is ready.
struct script_tracepoints {
    struct payload_parser parser;
    struct payload payload;
    struct text_classes classes;
    struct buffer text, signature;
    VEC(bool) follows_gap; // by one more than the CPU's number
    struct map recorded;   // the tids that have had a tracepoint; only whole CPUs have any of 0
};

// `sample` has its time, CPU and thread.
void script_tracepoints_add(struct script_tracepoints *tracepoints,
                            const struct read_request *request, const struct event *sample,
                            struct text name, struct text payload, struct batch *out);
void script_tracepoints_lose(struct script_tracepoints *tracepoints, int32_t cpu);
void script_tracepoints_deinit(struct script_tracepoints *tracepoints);
