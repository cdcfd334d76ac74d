#include "formats/perfetto/losses.h"

#include "formats/perfetto/fields.h"

const struct diagnostic PERFETTO_PACKETS_LOST = {
    "perfetto_packets_lost", SEVERITY_DATA_LOSS,
    "places where the recorder lost one or more packets", .takes_events = true};
const struct diagnostic PERFETTO_PACKETS_SKIPPED = {
    "perfetto_packets_without_state", SEVERITY_DATA_LOSS,
    "packets that cannot be read without earlier ones, which were lost", .takes_events = true};
const struct diagnostic PERFETTO_FTRACE_OVERRUNS = {
    "perfetto_ftrace_overruns", SEVERITY_DATA_LOSS,
    "places where the kernel overwrote events before they were read", .takes_events = true};
const struct diagnostic PERFETTO_RECORDS_LOST = {
    "perfetto_perf_records_lost", SEVERITY_DATA_LOSS,
    "samples and other records that the kernel's profiler lost"};
const struct diagnostic PERFETTO_PROFILER_STOPPED = {
    "perfetto_profiler_stopped", SEVERITY_DATA_LOSS,
    "the rest of profiles that stopped at a limit of memory"};
const struct diagnostic PERFETTO_STACKS_SKIPPED = {
    "perfetto_stacks_skipped", SEVERITY_DATA_LOSS,
    "stacks of samples that the profiler could not keep up with or read"};
const struct diagnostic PERFETTO_STACKS_CUT = {
    "perfetto_stacks_cut", SEVERITY_DATA_LOSS,
    "callers of samples whose stack could not be unwound"};
const struct diagnostic PERFETTO_DUMPS_INCOMPLETE = {
    "perfetto_heap_packets_lost", SEVERITY_DATA_LOSS,
    "places where packets of heap dumps are missing"};

#define LOSS(name, what)                                                                           \
    { "perfetto_" name, SEVERITY_DATA_LOSS, what }
#define LOSS_OF_EVENTS(name, what)                                                                 \
    { "perfetto_" name, SEVERITY_DATA_LOSS, what, .takes_events = true }

const struct statistic PERFETTO_STATISTICS_OF_SERVICE[] = {
    {STATS_CHUNKS_DISCARDED,
     LOSS_OF_EVENTS("chunks_refused", "chunks of packets that the service refused")},
    {STATS_PATCHES_DISCARDED,
     LOSS_OF_EVENTS("patches_refused", "patches to packets that the service refused")},
    {STATS_INVALID_PACKETS,
     LOSS_OF_EVENTS("invalid_packets", "packets that the service found invalid")},
    {STATS_FLUSHES_FAILED,
     LOSS_OF_EVENTS("flushes_failed", "times that a producer did not hand over its last packets")},
    {0},
};
const struct diagnostic PERFETTO_FINAL_FLUSH_FAILED = LOSS_OF_EVENTS(
    "final_flush_failed", "the last packets of producers that did not answer at the end");

const struct statistic PERFETTO_STATISTICS_OF_BUFFERS[] = {
    {BUFFER_CHUNKS_OVERWRITTEN,
     {"perfetto_chunks_overwritten", SEVERITY_INFO, "old chunks of packets that a ring overwrote"}},
    {BUFFER_CHUNKS_DISCARDED,
     LOSS_OF_EVENTS("chunks_discarded", "chunks of packets that came when their buffer was full")},
    {BUFFER_PATCHES_FAILED,
     LOSS_OF_EVENTS("patches_failed", "packets that could not be completed")},
    {BUFFER_ABI_VIOLATIONS,
     LOSS_OF_EVENTS("abi_violations", "chunks that a producer wrote wrongly")},
    {BUFFER_WRITER_LOSSES,
     LOSS_OF_EVENTS("writer_losses",
                    "times that a producer dropped packets for lack of shared memory")},
    {0},
};

const struct statistic PERFETTO_STATISTICS_OF_CPUS[] = {
    {CPU_STATS_OVERRUN,
     LOSS_OF_EVENTS("ftrace_events_overwritten",
                    "kernel events that were overwritten before they were read")},
    {CPU_STATS_COMMIT_OVERRUN,
     LOSS_OF_EVENTS("ftrace_commits_failed", "kernel events that nested ones left no room for")},
    {CPU_STATS_DROPPED,
     LOSS_OF_EVENTS("ftrace_events_dropped", "kernel events that came when their buffer was full")},
    {0},
};
const struct diagnostic PERFETTO_KPROBES_MISSED =
    LOSS("kprobes_missed", "hits of kprobes that the kernel could not record");
const struct diagnostic PERFETTO_PARSE_ERRORS = LOSS_OF_EVENTS(
    "ftrace_parse_errors", "kernel events that the recorder could not parse, by kind of error");

const struct statistic PERFETTO_STATISTICS_OF_HEAPS[] = {
    {DUMP_REJECTED,
     LOSS("heaps_rejected", "heap profiles of processes that another session was profiling")},
    {DUMP_BUFFER_OVERRAN, LOSS("heap_overruns", "the rest of heap profiles whose buffer overran")},
    {DUMP_BUFFER_CORRUPTED,
     LOSS("heap_buffers_corrupted", "the rest of heap profiles whose buffer was corrupted")},
    {DUMP_HIT_GUARDRAIL,
     LOSS("heap_guardrails", "the rest of heap profiles that stopped at a limit of memory or CPU")},
    {DUMP_CLIENT_ERROR,
     LOSS("heap_client_errors", "the rest of heap profiles whose process gave up with an error")},
    {0},
};
const struct diagnostic PERFETTO_HEAP_STACKS_CUT =
    LOSS("heap_stacks_cut", "callers of allocations whose stack could not be unwound");

const struct diagnostic *perfetto_recorder_loss(size_t index) {
    static const struct diagnostic *const SINGLES[] = {
        &PERFETTO_PACKETS_LOST,   &PERFETTO_PACKETS_SKIPPED,  &PERFETTO_FTRACE_OVERRUNS,
        &PERFETTO_RECORDS_LOST,   &PERFETTO_PROFILER_STOPPED, &PERFETTO_STACKS_SKIPPED,
        &PERFETTO_STACKS_CUT,     &PERFETTO_DUMPS_INCOMPLETE, &PERFETTO_FINAL_FLUSH_FAILED,
        &PERFETTO_KPROBES_MISSED, &PERFETTO_PARSE_ERRORS,     &PERFETTO_HEAP_STACKS_CUT};
    static const struct statistic *const TABLES[] = {
        PERFETTO_STATISTICS_OF_SERVICE, PERFETTO_STATISTICS_OF_BUFFERS, PERFETTO_STATISTICS_OF_CPUS,
        PERFETTO_STATISTICS_OF_HEAPS};
    if (index < COUNT_OF(SINGLES))
        return SINGLES[index];
    index -= COUNT_OF(SINGLES);
    for (size_t table = 0; table < COUNT_OF(TABLES); table++)
        statistics_each (statistic, TABLES[table])
            if (index-- == 0)
                return &statistic->diagnostic;
    return NULL;
}
