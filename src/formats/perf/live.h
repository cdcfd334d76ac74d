// live.h: what perf adds to the kernel's records when it writes them to a pipe. With these, records
// from this machine's kernel make a stream that the reader takes.
#pragma once

#include <linux/perf_event.h>

#include "base/buffer.h"

void perf_live_begin(struct buffer *out, const struct perf_event_attr *attr);
// `text` is the address of the kernel's symbol _text, or 0 if that is not known.
void perf_live_map_kernel(struct buffer *out, struct text build_id, uint64_t text);
// Follows each pass over all the CPUs' rings.
void perf_live_end_round(struct buffer *out);
