// sampler.h: samples the stacks of the programs that weft starts, into a Perfetto trace.
//
// A thread of its own presents the kernel's records as `perf record -o -` would, to the reader of
// perf.data. So each stack is unwound as it comes, and no copy of one ever reaches the disk.
#pragma once

#include "base/error.h"
#include "model/diagnostics.h"

struct sampler;

// Programs that the calling thread starts from now on are sampled. `path` is borrowed.
struct sampler *sampler_start(const char *path, unsigned hz, struct error *err);
// Finishes the file, adds what was lost to `losses`, and frees the sampler.
bool sampler_stop(struct sampler *sampler, struct diagnostics *losses, struct error *err);
