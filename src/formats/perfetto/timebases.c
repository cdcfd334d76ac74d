// The event that a sequence's perf samples are of, and how many of those events each stands for.
#include <inttypes.h>

#include "formats/perfetto/decoder.h"
#include "model/sampled_event.h"

// By PerfEvents.Counter, as `perf list` has them. The default is the CPU's clock.
// clang-format off
static const char *const COUNTERS[] = {
    "cpu-clock", "cpu-clock", "page-faults", "task-clock", "context-switches", "cpu-migrations",
    "minor-faults", "major-faults", "alignment-faults", "emulation-faults", "cycles",
    "instructions", "cache-references", "cache-misses", "branches", "branch-misses", "bus-cycles",
    "stalled-cycles-frontend", "stalled-cycles-backend", "ref-cycles", "dummy",
};
// clang-format on

// Leaves it in `scratch`. The fields are a Timebase's.
static struct text event_name(struct perfetto_decoder *d, const struct pb_field *fields) {
    struct buffer *name = &d->scratch;
    uint64_t counter = fields[TIMEBASE_COUNTER].value;
    name->count = 0;
    if (fields[TIMEBASE_TRACEPOINT].tag == PB_BYTES(TIMEBASE_TRACEPOINT)) {
        buffer_add_text(name, pb_find(fields[TIMEBASE_TRACEPOINT].bytes,
                                      PB_BYTES(TIMEBASE_TRACEPOINT_NAME), &d->is_malformed)
                                  .bytes);
    } else if (fields[TIMEBASE_RAW_EVENT].tag == PB_BYTES(TIMEBASE_RAW_EVENT)) {
        INDEX_FIELDS(d, raw, fields[TIMEBASE_RAW_EVENT].bytes, RAW_EVENT_CONFIG);
        buffer_printf(name, "event %" PRIu64 ":0x%" PRIx64, raw[RAW_EVENT_TYPE].value,
                      raw[RAW_EVENT_CONFIG].value);
    } else if (counter < COUNT_OF(COUNTERS)) {
        buffer_add_string(name, COUNTERS[counter]);
    } else {
        buffer_printf(name, "counter %" PRIu64, counter);
    }
    return buffer_text(name);
}

void perfetto_decode_timebase(struct perfetto_decoder *d, struct text defaults) {
    struct pb_field samples = pb_find(defaults, PB_BYTES(DEFAULTS_PERF_SAMPLE), &d->is_malformed);
    if (!samples.tag)
        return;
    INDEX_FIELDS(d, fields,
                 pb_find(samples.bytes, PB_BYTES(SAMPLE_DEFAULTS_TIMEBASE), &d->is_malformed).bytes,
                 TIMEBASE_NAME);
    struct text name = event_name(d, fields);
    uint64_t frequency = fields[TIMEBASE_FREQUENCY].value;
    struct timebase *timebase = &d->sequence->defaults.timebase;
    // The kernel turns a clock's frequency into a fixed period.
    timebase->period = frequency && sampled_event_is_clock(name) ? NS_PER_SECOND / frequency
                                                                 : fields[TIMEBASE_PERIOD].value;
    timebase->may_start_late = frequency;
    if (fields[TIMEBASE_NAME].tag == PB_BYTES(TIMEBASE_NAME))
        name = fields[TIMEBASE_NAME].bytes;
    timebase->class =
        catalog_class(d->catalog, (struct event_class){catalog_intern(d->catalog, name)});
}

uint64_t perfetto_sample_period(struct perfetto_decoder *d, uint64_t cpu, uint64_t count) {
    const struct timebase *timebase = &d->sequence->defaults.timebase;
    if (timebase->period)
        return timebase->period;
    uint64_t last = map_get(&d->sequence->timebase_counts, cpu, 0);
    if (count <= last)
        return 0;
    map_put(&d->sequence->timebase_counts, cpu, 0, count);
    return last || !timebase->may_start_late ? count - last : 0;
}
