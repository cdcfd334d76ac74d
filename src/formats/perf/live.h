// live.h: what perf adds to the kernel's records when it writes them to a pipe. With these, records
// from this machine's kernel make a stream that the reader takes.
#pragma once

#include <linux/perf_event.h>

#include "model/stream.h"

// Records of weft's own, which only such a stream has.
enum {
    PERF_LIVE_RECORD_STATE =
        62,               // its thread is in the thread_state of its one word, with no switch
    PERF_LIVE_RECORD_END, // no switch has been missed up to here
};

// Its tracepoints give switches, wakeups and stacks, and no raw events. So nothing is passed on
// about a thread that is not recorded.
struct reader *perf_live_reader_open(const struct read_request *request, bool has_switches,
                                     struct error *err);

void perf_live_begin(struct buffer *out);
void perf_live_add_event(struct buffer *out, const struct perf_event_attr *attr, uint64_t id);
// `format` is the file of that name in the tracepoint's folder.
void perf_live_add_format(struct buffer *out, const char *system, struct text format);
// `text` is the address of the kernel's symbol _text, or 0 if that is not known.
void perf_live_map_kernel(struct buffer *out, struct text build_id, uint64_t text);
// Follows each pass over all the CPUs' rings.
void perf_live_end_round(struct buffer *out);
