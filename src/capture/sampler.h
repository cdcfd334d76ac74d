// sampler.h: records the stacks and the scheduling of programs, into a Perfetto trace.
//
// A thread of its own presents the kernel's records as `perf record -o -` would, to the reader of
// perf.data. So each stack is unwound as it comes, and no copy of one ever reaches the disk.
#pragma once

#include "capture/kernel_events.h"
#include "capture/parts.h"

struct sampler;

// It may change the environment, and has the parts' stand-ins to itself until it is stopped.
struct sampler *sampler_start(struct parts *parts, const struct sampling *wanted,
                              struct error *err);
// Finishes the file, which tells what was lost, and frees the sampler. The period that it covers
// is in the kernel's CLOCK_BOOTTIME.
bool sampler_stop(struct sampler *sampler, struct time_range *period, struct error *err);
