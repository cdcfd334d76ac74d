// Samples of stacks: the kernel's, and those that a process takes of itself.
#include "formats/perfetto/decoder.h"

static const struct diagnostic NOTICES = {"perfetto_profiler_notices", SEVERITY_INFO,
                                          "notices from the profiler"};

static void take_notice(struct perfetto_decoder *d, const struct pb_field *fields) {
    if (fields[PERF_SAMPLE_RECORDS_LOST].tag)
        return diagnostics_count(&d->catalog->diagnostics, &PERFETTO_RECORDS_LOST,
                                 fields[PERF_SAMPLE_RECORDS_LOST].value);
    INDEX_FIELDS(d, event, fields[PERF_SAMPLE_PRODUCER_EVENT].bytes, PRODUCER_STOP_REASON);
    perfetto_count(d, event[PRODUCER_STOP_REASON].tag ? &PERFETTO_PROFILER_STOPPED : &NOTICES);
}

static void count_stack_losses(struct perfetto_decoder *d, const struct pb_field *fields) {
    const struct pb_field *skipped = &fields[PERF_SAMPLE_SKIP_REASON];
    if (skipped->tag && skipped->value != PB_SKIP_NOT_IN_SCOPE)
        perfetto_count(d, &PERFETTO_STACKS_SKIPPED);
    if (fields[PERF_SAMPLE_UNWIND_ERROR].value > PB_UNWIND_ERROR_NONE)
        perfetto_count(d, &PERFETTO_STACKS_CUT);
}

void perfetto_decode_perf_sample(struct perfetto_decoder *d, struct text message,
                                 struct packet_time time) {
    INDEX_FIELDS(d, fields, message, PERF_SAMPLE_PRODUCER_EVENT);
    if (fields[PERF_SAMPLE_RECORDS_LOST].tag || fields[PERF_SAMPLE_PRODUCER_EVENT].tag)
        return take_notice(d, fields);
    count_stack_losses(d, fields);
    uint64_t period = perfetto_sample_period(d, fields[PERF_SAMPLE_CPU].value,
                                             fields[PERF_SAMPLE_TIMEBASE_COUNT].value);
    int64_t ts;
    if (!perfetto_trace_time(d, time, &ts))
        return;
    struct event *sample = batch_start(d->out, EVENT_SAMPLE, ts);
    sample->thread = perfetto_thread(d, (int64_t)fields[PERF_SAMPLE_PID].value,
                                     (int64_t)fields[PERF_SAMPLE_TID].value);
    sample->stack = perfetto_stack(d, NULL, fields[PERF_SAMPLE_CALLSTACK_IID].value);
    if (fields[PERF_SAMPLE_CPU].tag)
        sample->cpu = perfetto_cpu(d, fields[PERF_SAMPLE_CPU].value);
    if (fields[PERF_SAMPLE_CPU_MODE].value < CPU_MODES)
        sample->subtype = fields[PERF_SAMPLE_CPU_MODE].value; // numbered alike
    sample->class = d->sequence->defaults.timebase.class;
    if (period)
        batch_add_word(d->out, FIELD_PERIOD, period);
}

void perfetto_decode_streaming_samples(struct perfetto_decoder *d, struct text message) {
    struct pb_repeated stacks =
        pb_repeated(message, PB_VARINT(STREAMING_CALLSTACK_IID), &d->is_malformed);
    struct pb_repeated deltas =
        pb_repeated(message, PB_VARINT(STREAMING_DELTA_US), &d->is_malformed);
    uint64_t iid;
    for (uint64_t delta; pb_next_number(&deltas, &delta);) {
        bool has_stack = pb_next_number(&stacks, &iid);
        int64_t ts;
        if (!perfetto_delta_time(d, delta, &ts) || !has_stack)
            continue;
        struct event *sample = batch_start(d->out, EVENT_SAMPLE, ts);
        sample->flags = EVENT_IN_PROCESS;
        sample->thread = d->sequence->thread;
        sample->stack = perfetto_stack(d, NULL, iid);
    }
    while (pb_next_number(&stacks, &iid))
        perfetto_count(d, &PERFETTO_UNTIMED);
}
