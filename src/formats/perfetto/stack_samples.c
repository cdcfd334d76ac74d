// StackSample packets, which any profiler may write, and of any counter.
#include "formats/perfetto/decoder.h"
#include "model/sampled_event.h"

// protos/perfetto/trace/profiling/stack_sample.proto. Each of the first four has its iid after it.
enum {
    STACK_SAMPLE_TASK = 1,
    STACK_SAMPLE_EXECUTION = 3,
    STACK_SAMPLE_CALLSTACK = 5,
    STACK_SAMPLE_CALLSTACK_IID = 6,
    STACK_SAMPLE_UNWIND_ERROR = 7,
    STACK_SAMPLE_UNWIND_ERROR_IID = 8,
    STACK_SAMPLE_COUNTER = 9,
    STACK_SAMPLE_WEIGHT = 11,
    STACK_SAMPLE_FOLLOWERS = 12,
    STACK_SAMPLE_FOLLOWER_IIDS = 13,
    STACK_SAMPLE_FOLLOWER_WEIGHTS = 14,
};
enum { DEFAULTS_STACK_SAMPLE = 100, STACK_DEFAULTS_COUNTER = 2, STACK_DEFAULTS_FOLLOWERS = 3 };
enum { SAMPLED_PID = 2, SAMPLED_TID = 3, SAMPLED_ASYNC_ID = 4, ASYNC_CONTEXT_NAME = 2 };
enum { EXECUTION_CPU = 2, EXECUTION_MODE = 3 };
enum { SAMPLED_NAME = 2, SAMPLED_UNIT = 3, SAMPLED_MULTIPLIER = 5 };
enum { SAMPLED_NANOSECONDS = 1, SAMPLED_BYTES = 4 };

enum { ONLY_ENTRY = 1 }; // of IID_STACK_DEFAULTS

void perfetto_keep_stack_defaults(struct perfetto_decoder *d, struct text defaults) {
    struct interned_tables *tables = &d->sequence->interned;
    struct text own = pb_find(defaults, PB_BYTES(DEFAULTS_STACK_SAMPLE), &d->is_malformed).bytes;
    if (own.size || interned_find(tables, IID_STACK_DEFAULTS, ONLY_ENTRY))
        interned_put(tables, IID_STACK_DEFAULTS, ONLY_ENTRY, own);
}

static struct text defaults_of(const struct perfetto_decoder *d) {
    const struct interned_tables *tables = &d->sequence->interned;
    const struct interned *entry = interned_find(tables, IID_STACK_DEFAULTS, ONLY_ENTRY);
    return entry ? interned_bytes(tables, entry) : text_of("");
}

// `field` is the message itself, and the next is its iid.
static struct text inline_or_interned(struct perfetto_decoder *d, const struct pb_field *field,
                                      enum interned_table table) {
    return field->tag ? field->bytes : perfetto_interned_text(d, table, field[1].value);
}

// A sample of only a process is its main thread's. A goroutine or a fiber gives it its name.
static void set_task(struct perfetto_decoder *d, struct event *sample, struct text task) {
    INDEX_FIELDS(d, fields, task, SAMPLED_ASYNC_ID);
    int64_t pid = (int64_t)fields[SAMPLED_PID].value;
    if (fields[SAMPLED_TID].tag || pid)
        sample->thread = perfetto_thread(
            d, pid, fields[SAMPLED_TID].tag ? (int64_t)fields[SAMPLED_TID].value : pid);
    const struct interned_tables *tables = &d->sequence->interned;
    const struct interned *context =
        interned_find(tables, IID_ASYNC_CONTEXTS, fields[SAMPLED_ASYNC_ID].value);
    if (context)
        sample->thread_name =
            catalog_name(d->catalog, pb_find(interned_bytes(tables, context),
                                             PB_BYTES(ASYNC_CONTEXT_NAME), &d->is_malformed)
                                         .bytes);
}

static void set_execution(struct perfetto_decoder *d, struct event *sample, struct text execution) {
    static const uint8_t MODES[] = {MODE_UNKNOWN,    MODE_USER,       MODE_KERNEL,
                                    MODE_HYPERVISOR, MODE_GUEST_USER, MODE_GUEST_KERNEL};
    INDEX_FIELDS(d, fields, execution, EXECUTION_MODE);
    if (fields[EXECUTION_CPU].tag)
        sample->cpu = perfetto_cpu(d, fields[EXECUTION_CPU].value);
    if (fields[EXECUTION_MODE].value < COUNT_OF(MODES))
        sample->subtype = MODES[fields[EXECUTION_MODE].value];
}

static void add_sample(struct perfetto_decoder *d, const struct event *like, struct text counter,
                       uint64_t weight) {
    INDEX_FIELDS(d, fields, counter, SAMPLED_MULTIPLIER);
    enum stated_unit unit = fields[SAMPLED_UNIT].value == SAMPLED_NANOSECONDS ? STATES_NANOSECONDS
                            : fields[SAMPLED_UNIT].value == SAMPLED_BYTES     ? STATES_BYTES
                                                                              : STATES_COUNT;
    d->scratch.count = 0;
    buffer_add_text(&d->scratch, fields[SAMPLED_NAME].bytes);
    if (unit != STATES_COUNT && unit != sampled_event_unit(buffer_text(&d->scratch)))
        buffer_printf(&d->scratch, "/%s", stated_unit_name(unit));
    batch_borrow(d->out, like)->class = catalog_class(
        d->catalog, (struct event_class){catalog_name(d->catalog, buffer_text(&d->scratch))});
    if (weight)
        batch_add_word(
            d->out, FIELD_PERIOD,
            multiply_clamped((int64_t)MIN(weight, INT64_MAX),
                             (int64_t)MIN(fields[SAMPLED_MULTIPLIER].value ?: 1, INT64_MAX)));
}

// Each is a sample of its own, as the members of a group are in perf.data.
static void add_followers(struct perfetto_decoder *d, const struct event *like,
                          struct text message) {
    bool *bad = &d->is_malformed;
    struct pb_repeated weights =
                           pb_repeated(message, PB_VARINT(STACK_SAMPLE_FOLLOWER_WEIGHTS), bad),
                       own = pb_repeated(message, PB_BYTES(STACK_SAMPLE_FOLLOWERS), bad),
                       iids = pb_repeated(message, PB_VARINT(STACK_SAMPLE_FOLLOWER_IIDS), bad),
                       usual = pb_repeated(defaults_of(d), PB_BYTES(STACK_DEFAULTS_FOLLOWERS), bad);
    for (uint64_t weight, iid; pb_next_number(&weights, &weight);) {
        struct text counter = {0};
        if (pb_next_number(&iids, &iid))
            counter = perfetto_interned_text(d, IID_SAMPLED_COUNTERS, iid);
        else if (!pb_next_bytes(&own, &counter) && !pb_next_bytes(&usual, &counter))
            perfetto_count(d, &PERFETTO_UNKNOWN_IDS);
        if (weight && counter.size)
            add_sample(d, like, counter, weight);
    }
}

void perfetto_decode_stack_sample(struct perfetto_decoder *d, struct text message,
                                  struct packet_time time) {
    INDEX_FIELDS(d, fields, message, STACK_SAMPLE_WEIGHT);
    struct event sample = {.kind = EVENT_SAMPLE, .cpu = NO_CPU};
    if (!perfetto_trace_time(d, time, &sample.ts))
        return;
    set_task(d, &sample, inline_or_interned(d, &fields[STACK_SAMPLE_TASK], IID_SAMPLED_TASKS));
    set_execution(d, &sample,
                  inline_or_interned(d, &fields[STACK_SAMPLE_EXECUTION], IID_EXECUTIONS));
    sample.stack = fields[STACK_SAMPLE_CALLSTACK].tag
                       ? perfetto_inline_stack(d, fields[STACK_SAMPLE_CALLSTACK].bytes)
                       : perfetto_stack(d, NULL, fields[STACK_SAMPLE_CALLSTACK_IID].value);
    if (fields[STACK_SAMPLE_UNWIND_ERROR].bytes.size || fields[STACK_SAMPLE_UNWIND_ERROR_IID].value)
        perfetto_count(d, &PERFETTO_STACKS_CUT);
    struct text counter =
        inline_or_interned(d, &fields[STACK_SAMPLE_COUNTER], IID_SAMPLED_COUNTERS);
    if (!counter.size)
        counter = pb_find(defaults_of(d), PB_BYTES(STACK_DEFAULTS_COUNTER), &d->is_malformed).bytes;
    add_sample(d, &sample, counter, fields[STACK_SAMPLE_WEIGHT].value);
    add_followers(d, &sample, message);
}
