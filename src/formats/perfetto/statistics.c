// What the tracing service, the kernel and the heap profiler say that they have lost.
#include "formats/perfetto/decoder.h"
#include "model/sweep.h"

// Gives the total that was kept before.
static uint64_t keep_total(struct perfetto_decoder *d, const struct diagnostic *diagnostic,
                           uint64_t owner, uint64_t total) {
    uint64_t key = (uintptr_t)diagnostic, scope = pack_pair(d->machine->id, owner);
    uint64_t before = map_get(&d->totals, key, scope);
    map_put(&d->totals, key, scope, total);
    return before;
}

void perfetto_count_total(struct perfetto_decoder *d, const struct diagnostic *diagnostic,
                          uint64_t owner, uint64_t total) {
    uint64_t before = keep_total(d, diagnostic, owner, total);
    diagnostics_count(&d->catalog->diagnostics, diagnostic,
                      total < before ? total : total - before);
}

void perfetto_decode_trace_stats(struct perfetto_decoder *d, struct text message) {
    INDEX_FIELDS(d, fields, message, STATS_FINAL_FLUSH);
    statistics_each (statistic, PERFETTO_STATISTICS_OF_SERVICE)
        perfetto_count_total(d, &statistic->diagnostic, 0, fields[statistic->field].value);
    perfetto_count_total(d, &PERFETTO_FINAL_FLUSH_FAILED, 0,
                         fields[STATS_FINAL_FLUSH].value == PB_FINAL_FLUSH_FAILED);
    struct pb_repeated buffers = pb_repeated(message, PB_BYTES(STATS_BUFFERS), &d->is_malformed);
    uint32_t number = 0;
    for (struct text buffer; pb_next_bytes(&buffers, &buffer); number++) {
        INDEX_FIELDS(d, totals, buffer, BUFFER_WRITER_LOSSES);
        statistics_each (statistic, PERFETTO_STATISTICS_OF_BUFFERS)
            perfetto_count_total(d, &statistic->diagnostic, number, totals[statistic->field].value);
    }
}

// What the kernel lost before the trace started is no loss of the trace. The totals at the start
// are written again before each later set.
static void take_kernel_total(struct perfetto_decoder *d, const struct diagnostic *diagnostic,
                              uint64_t cpu, uint64_t total, bool is_at_start) {
    if (!is_at_start)
        return perfetto_count_total(d, diagnostic, cpu, total);
    uint64_t before = keep_total(d, diagnostic, cpu, total);
    keep_total(d, diagnostic, cpu, MAX(before, total));
}

void perfetto_decode_ftrace_stats(struct perfetto_decoder *d, struct text message) {
    INDEX_FIELDS(d, fields, message, FTRACE_STATS_KPROBES);
    bool is_at_start = fields[FTRACE_STATS_PHASE].value == PB_START_OF_TRACE;
    struct pb_repeated cpus = pb_repeated(message, PB_BYTES(FTRACE_STATS_CPUS), &d->is_malformed);
    for (struct text cpu; pb_next_bytes(&cpus, &cpu);) {
        INDEX_FIELDS(d, totals, cpu, CPU_STATS_DROPPED);
        statistics_each (statistic, PERFETTO_STATISTICS_OF_CPUS)
            take_kernel_total(d, &statistic->diagnostic, totals[CPU_STATS_CPU].value,
                              totals[statistic->field].value, is_at_start);
    }
    INDEX_FIELDS(d, kprobes, fields[FTRACE_STATS_KPROBES].bytes, KPROBE_STATS_MISSES);
    take_kernel_total(d, &PERFETTO_KPROBES_MISSED, 0, kprobes[KPROBE_STATS_MISSES].value,
                      is_at_start);
    struct pb_repeated errors =
        pb_repeated(message, PB_VARINT(FTRACE_STATS_PARSE_ERRORS), &d->is_malformed);
    for (uint64_t error; pb_next_number(&errors, &error);)
        perfetto_count_total(d, &PERFETTO_PARSE_ERRORS, error, 1);
}

// Each packet of a dump says these again.
void perfetto_count_heap_losses(struct perfetto_decoder *d, uint32_t process,
                                const struct pb_field *fields) {
    statistics_each (statistic, PERFETTO_STATISTICS_OF_HEAPS)
        if (fields[statistic->field].value)
            perfetto_count_total(d, &statistic->diagnostic, process, 1);
    INDEX_FIELDS(d, stats, fields[DUMP_STATS].bytes, DUMP_STATS_UNWINDING_ERRORS);
    if (stats[DUMP_STATS_UNWINDING_ERRORS].value)
        perfetto_count_total(d, &PERFETTO_HEAP_STACKS_CUT, process,
                             stats[DUMP_STATS_UNWINDING_ERRORS].value);
}

static bool is_by_process(uint64_t diagnostic) {
    statistics_each (statistic, PERFETTO_STATISTICS_OF_HEAPS)
        if (diagnostic == (uintptr_t)&statistic->diagnostic)
            return true;
    return diagnostic == (uintptr_t)&PERFETTO_HEAP_STACKS_CUT;
}

void perfetto_forget_heap_losses(struct perfetto_decoder *d, const struct marks *marks) {
    map_keep_if(total, &d->totals,
                !is_by_process(total->a) || marks->processes[(uint32_t)total->b]);
}
