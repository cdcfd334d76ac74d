// What the tracing service, the kernel and the heap profiler say that they have lost.
#include "formats/perfetto/decoder.h"

// A field that holds a running total, or a flag.
struct statistic {
    unsigned field;
    struct diagnostic diagnostic;
};

#define LOSS(name, what)                                                                           \
    { "perfetto_" name, SEVERITY_DATA_LOSS, what }

static const struct statistic OF_SERVICE[] = {
    {STATS_CHUNKS_DISCARDED, LOSS("chunks_refused", "chunks of packets that the service refused")},
    {STATS_PATCHES_DISCARDED,
     LOSS("patches_refused", "patches to packets that the service refused")},
    {STATS_INVALID_PACKETS, LOSS("invalid_packets", "packets that the service found invalid")},
    {STATS_FLUSHES_FAILED,
     LOSS("flushes_failed", "times that a producer did not hand over its last packets")},
};
static const struct diagnostic FINAL_FLUSH_FAILED =
    LOSS("final_flush_failed", "the last packets of producers that did not answer at the end");

static const struct statistic OF_BUFFERS[] = {
    {BUFFER_CHUNKS_OVERWRITTEN,
     {"perfetto_chunks_overwritten", SEVERITY_INFO, "old chunks of packets that a ring overwrote"}},
    {BUFFER_CHUNKS_DISCARDED,
     LOSS("chunks_discarded", "chunks of packets that came when their buffer was full")},
    {BUFFER_PATCHES_FAILED, LOSS("patches_failed", "packets that could not be completed")},
    {BUFFER_ABI_VIOLATIONS, LOSS("abi_violations", "chunks that a producer wrote wrongly")},
    {BUFFER_WRITER_LOSSES,
     LOSS("writer_losses", "times that a producer dropped packets for lack of shared memory")},
};

static const struct statistic OF_CPUS[] = {
    {CPU_STATS_OVERRUN, LOSS("ftrace_events_overwritten",
                             "kernel events that were overwritten before they were read")},
    {CPU_STATS_COMMIT_OVERRUN,
     LOSS("ftrace_commits_failed", "kernel events that nested ones left no room for")},
    {CPU_STATS_DROPPED,
     LOSS("ftrace_events_dropped", "kernel events that came when their buffer was full")},
};
static const struct diagnostic KPROBES_MISSED =
    LOSS("kprobes_missed", "hits of kprobes that the kernel could not record");
static const struct diagnostic PARSE_ERRORS = LOSS(
    "ftrace_parse_errors", "kernel events that the recorder could not parse, by kind of error");

static const struct statistic OF_HEAPS[] = {
    {DUMP_REJECTED,
     LOSS("heaps_rejected", "heap profiles of processes that another session was profiling")},
    {DUMP_BUFFER_OVERRAN, LOSS("heap_overruns", "the rest of heap profiles whose buffer overran")},
    {DUMP_BUFFER_CORRUPTED,
     LOSS("heap_buffers_corrupted", "the rest of heap profiles whose buffer was corrupted")},
    {DUMP_HIT_GUARDRAIL,
     LOSS("heap_guardrails", "the rest of heap profiles that stopped at a limit of memory or CPU")},
    {DUMP_CLIENT_ERROR,
     LOSS("heap_client_errors", "the rest of heap profiles whose process gave up with an error")},
};
static const struct diagnostic HEAP_STACKS_CUT =
    LOSS("heap_stacks_cut", "callers of allocations whose stack could not be unwound");

// Gives the total that was kept before.
static uint64_t keep_total(struct perfetto_decoder *d, const struct diagnostic *diagnostic,
                           uint64_t owner, uint64_t total) {
    uint64_t key = (uintptr_t)diagnostic, scope = pack_pair(d->machine->id, owner);
    uint64_t before = map_get(&d->totals, key, scope);
    map_put(&d->totals, key, scope, total);
    return before;
}

// `owner` tells totals apart. One that falls has started again, as in traces joined end to end.
static void count_total(struct perfetto_decoder *d, const struct diagnostic *diagnostic,
                        uint64_t owner, uint64_t total) {
    uint64_t before = keep_total(d, diagnostic, owner, total);
    diagnostics_count(&d->catalog->diagnostics, diagnostic,
                      total < before ? total : total - before);
}

void perfetto_decode_trace_stats(struct perfetto_decoder *d, struct text message) {
    INDEX_FIELDS(d, fields, message, STATS_FINAL_FLUSH);
    for (size_t i = 0; i < COUNT_OF(OF_SERVICE); i++)
        count_total(d, &OF_SERVICE[i].diagnostic, 0, fields[OF_SERVICE[i].field].value);
    count_total(d, &FINAL_FLUSH_FAILED, 0,
                fields[STATS_FINAL_FLUSH].value == PB_FINAL_FLUSH_FAILED);
    struct pb_repeated buffers = pb_repeated(message, PB_BYTES(STATS_BUFFERS), &d->is_malformed);
    uint32_t number = 0;
    for (struct text buffer; pb_next_bytes(&buffers, &buffer); number++) {
        INDEX_FIELDS(d, totals, buffer, BUFFER_WRITER_LOSSES);
        for (size_t i = 0; i < COUNT_OF(OF_BUFFERS); i++)
            count_total(d, &OF_BUFFERS[i].diagnostic, number, totals[OF_BUFFERS[i].field].value);
    }
}

// What the kernel lost before the trace started is no loss of the trace. The totals at the start
// are written again before each later set.
static void take_kernel_total(struct perfetto_decoder *d, const struct diagnostic *diagnostic,
                              uint64_t cpu, uint64_t total, bool is_at_start) {
    if (!is_at_start)
        return count_total(d, diagnostic, cpu, total);
    uint64_t before = keep_total(d, diagnostic, cpu, total);
    keep_total(d, diagnostic, cpu, MAX(before, total));
}

void perfetto_decode_ftrace_stats(struct perfetto_decoder *d, struct text message) {
    INDEX_FIELDS(d, fields, message, FTRACE_STATS_KPROBES);
    bool is_at_start = fields[FTRACE_STATS_PHASE].value == PB_START_OF_TRACE;
    struct pb_repeated cpus = pb_repeated(message, PB_BYTES(FTRACE_STATS_CPUS), &d->is_malformed);
    for (struct text cpu; pb_next_bytes(&cpus, &cpu);) {
        INDEX_FIELDS(d, totals, cpu, CPU_STATS_DROPPED);
        for (size_t i = 0; i < COUNT_OF(OF_CPUS); i++)
            take_kernel_total(d, &OF_CPUS[i].diagnostic, totals[CPU_STATS_CPU].value,
                              totals[OF_CPUS[i].field].value, is_at_start);
    }
    INDEX_FIELDS(d, kprobes, fields[FTRACE_STATS_KPROBES].bytes, KPROBE_STATS_MISSES);
    take_kernel_total(d, &KPROBES_MISSED, 0, kprobes[KPROBE_STATS_MISSES].value, is_at_start);
    struct pb_repeated errors =
        pb_repeated(message, PB_VARINT(FTRACE_STATS_PARSE_ERRORS), &d->is_malformed);
    for (uint64_t error; pb_next_number(&errors, &error);)
        count_total(d, &PARSE_ERRORS, error, 1);
}

// Each packet of a dump says these again.
void perfetto_count_heap_losses(struct perfetto_decoder *d, uint32_t process,
                                const struct pb_field *fields) {
    for (size_t i = 0; i < COUNT_OF(OF_HEAPS); i++)
        if (fields[OF_HEAPS[i].field].value)
            count_total(d, &OF_HEAPS[i].diagnostic, process, 1);
    INDEX_FIELDS(d, stats, fields[DUMP_STATS].bytes, DUMP_STATS_UNWINDING_ERRORS);
    if (stats[DUMP_STATS_UNWINDING_ERRORS].value)
        count_total(d, &HEAP_STACKS_CUT, process, stats[DUMP_STATS_UNWINDING_ERRORS].value);
}
