// losses.h: what a trace's recorder says that it has lost. A conversion keeps these counts
// (kept_counts.h), so their names must stay.
#pragma once

#include "model/diagnostics.h"

// A field that holds a running total, or a flag.
struct statistic {
    unsigned field;
    struct diagnostic diagnostic;
};

#define statistics_each(item, table)                                                               \
    for (const struct statistic *item = (table); item->field; item++)

extern const struct statistic PERFETTO_STATISTICS_OF_SERVICE[], PERFETTO_STATISTICS_OF_BUFFERS[],
    PERFETTO_STATISTICS_OF_CPUS[], PERFETTO_STATISTICS_OF_HEAPS[];
extern const struct diagnostic PERFETTO_PACKETS_LOST, PERFETTO_PACKETS_SKIPPED,
    PERFETTO_FTRACE_OVERRUNS, PERFETTO_RECORDS_LOST, PERFETTO_PROFILER_STOPPED,
    PERFETTO_STACKS_SKIPPED, PERFETTO_STACKS_CUT, PERFETTO_DUMPS_INCOMPLETE,
    PERFETTO_FINAL_FLUSH_FAILED, PERFETTO_KPROBES_MISSED, PERFETTO_PARSE_ERRORS,
    PERFETTO_HEAP_STACKS_CUT;

// Goes through all of those, from the index 0 up to a NULL.
const struct diagnostic *perfetto_recorder_loss(size_t index);
