// sample_filter.h: the stage between the reader of the kernel's samples and their part.
//
// It names the samples that stand for time with none (unsampled.h), and leaves out those of the
// heap profiler's own work, and its frames from the rest.
#pragma once

#include "model/stream.h"
#include "symbols/modules.h"

#define NOT_SAMPLED_NAME "(not sampled)"

// `clock_ahead` is added to each time. The stage owns `from`.
struct reader *sample_filter_open(struct reader *from, struct catalog *catalog,
                                  struct modules *modules, int64_t clock_ahead);
