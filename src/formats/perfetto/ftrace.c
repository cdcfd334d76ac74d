// The kernel's events, which come in bundles for each CPU, and what their losses leave unknown.
#include "formats/perfetto/ftrace.h"

#include "model/atrace.h"
#include "model/gaps.h"
#include "model/linux_state.h"

void perfetto_decode_system_info(struct perfetto_decoder *d, struct text info) {
    if (!d->machine->id)
        perfetto_take_facts(d, info);
    d->machine->page_size = pb_find(info, PB_VARINT(SYSTEM_PAGE_SIZE), &d->is_malformed).value;
    struct text names = pb_find(info, PB_BYTES(SYSTEM_UTSNAME), &d->is_malformed).bytes;
    uint32_t release = catalog_intern(
        d->catalog, pb_find(names, PB_BYTES(UTSNAME_RELEASE), &d->is_malformed).bytes);
    if (!release)
        return;
    if (!d->machine->id)
        d->catalog->sources.at[d->request.source].kernel = release;
    d->machine->has_kernel = true;
    d->machine->has_old_states = !has_modern_states(catalog_text(d->catalog, release).at);
}

// Losses.

// A CPU has a track once it has had an event of the scheduler.
static void cut_cpu(struct perfetto_decoder *d, struct ftrace_cpu *cpu) {
    if (cpu->track && !cpu->is_cut)
        batch_cut_stay(d->out, cpu->track, (int32_t)cpu->number, cpu->last_ts);
    cpu->is_cut = true;
    cpu->has_unmarked_gap = cpu->is_seen;
    cpu->running = 0;
    cpu->has_switched = false;
}

void perfetto_cut_cpus(struct perfetto_decoder *d) {
    vec_each (cpu, &d->cpus)
        if (cpu->sequence == d->sequence)
            cut_cpu(d, cpu);
}

static NOINLINE void mark_overruns(struct perfetto_decoder *d, struct ftrace_cpu *cpu, int64_t ts) {
    diagnostics_mark(&d->catalog->diagnostics,
                     (struct lost_range){&PERFETTO_FTRACE_OVERRUNS, d->request.source, 0,
                                         cpu->is_seen ? MIN(cpu->last_ts, ts) : INT64_MIN, ts,
                                         cpu->overruns, .has_cpu = true,
                                         .cpu = (int32_t)cpu->number});
    cpu->overruns = 0;
}

static void find_next_error(struct perfetto_decoder *d, struct bundle *bundle) {
    struct text error;
    bundle->error_ns = pb_next_bytes(&bundle->errors, &error)
                           ? pb_find(error, PB_VARINT(FTRACE_ERROR_TIME), &d->is_malformed).value
                           : UINT64_MAX;
}

// Placeholders.

void perfetto_hold_place(struct perfetto_decoder *d, int64_t ts, int32_t cpu) {
    if (d->request.wants_placeholders)
        batch_mark_cpu(d->out, 0, cpu, ts)->flags = EVENT_TIMELESS;
}

// Events.

int64_t ftrace_arrive(struct perfetto_decoder *d, struct bundle *bundle, uint64_t ns) {
    int64_t ts = perfetto_time_on(d, bundle->clock, add_clamped((int64_t)ns, bundle->offset));
    struct ftrace_cpu *cpu = bundle->cpu;
    for (; unlikely(ns > bundle->error_ns); find_next_error(d, bundle))
        cut_cpu(d, cpu);
    if (unlikely(cpu->overruns))
        mark_overruns(d, cpu, ts);
    cpu->last_ts = cpu->is_seen ? MAX(cpu->last_ts, ts) : ts;
    cpu->is_seen = true;
    return ts;
}

// For the last event. The rules know nothing of a trace's machines and namespaces.
static void place_marker(struct perfetto_decoder *d, int64_t tid, struct text message) {
    struct text text = pb_find(message, PB_BYTES(PRINT_TEXT), &d->is_malformed).bytes;
    struct marker marker;
    if (!marker_parse(marker_text(text), &marker))
        return;
    int64_t pid = perfetto_pid_seen_by(d, tid, marker.pid);
    struct event *raw = vec_last(&d->out->events);
    raw->subtype |= RAW_HAS_PROCESS;
    raw->key = perfetto_process(d, pid);
    if (marker_is_on_thread(&marker))
        raw->thread = perfetto_thread(d, pid, tid);
}

static void decode_event(struct perfetto_decoder *d, struct bundle *bundle,
                         struct compact_sched *compact, struct text message) {
    struct ftrace_event event = {.cpu = bundle->cpu};
    struct pb_field field, time = {0}, body = {0};
    for (struct pb_in in = pb_over(message, &d->is_malformed); pb_next(&in, &field);) {
        if (field.tag == PB_VARINT(FTRACE_TIMESTAMP))
            time = field;
        else if (field.tag == PB_VARINT(FTRACE_PID))
            event.tid = (int64_t)field.value;
        else if (field.tag == PB_VARINT(FTRACE_COMMON_FLAGS))
            event.flags = field.value;
        else if (pb_type_of(field.tag) == WIRE_BYTES)
            body = field;
    }
    if (unlikely(!body.tag))
        return;
    if (unlikely(!time.tag))
        return perfetto_count(d, &PERFETTO_UNTIMED);
    if (compact->switches.has_row || compact->wakings.has_row)
        compact_sched_advance(compact, d, bundle, time.value);
    event.ts = ftrace_arrive(d, bundle, time.value);
    if (unlikely(sched_is_object_wait(d, body)))
        return sched_decode_object_wait(d, &event, body.bytes);
    event_decoder *decode = sched_decoder_of(body.tag);
    uint32_t running = bundle->cpu->running;
    event.thread = running && d->catalog->threads.at[running].tid == event.tid
                       ? running
                       : perfetto_thread(d, 0, event.tid);
    event.is_modelled = decode;
    kernel_add_event(d, &event, body);
    if (unlikely(body.tag == PB_BYTES(FTRACE_TASK_RENAME)))
        sched_decode_rename(d, &event, body.bytes);
    if (decode)
        decode(d, &event, body.bytes);
    else if (body.tag == PB_BYTES(FTRACE_PRINT))
        place_marker(d, event.tid, body.bytes);
    else
        perfetto_hold_place(d, event.ts, (int32_t)bundle->cpu->number);
}

// Bundles.

static struct ftrace_cpu *enter_cpu(struct perfetto_decoder *d, uint32_t own_number) {
    uintptr_t machine = (uintptr_t)d->request.registry;
    size_t number = map_get(&d->cpu_numbers, own_number, machine);
    if (!number)
        map_put(&d->cpu_numbers, own_number, machine, number = d->cpus.count + 1);
    struct ftrace_cpu *cpu = vec_slot(&d->cpus, number - 1);
    cpu->number = perfetto_cpu(d, own_number);
    cpu->sequence = d->sequence;
    return cpu;
}

static struct bundle open_bundle(struct perfetto_decoder *d, struct text message,
                                 const struct pb_field *fields) {
    bool is_raw = fields[BUNDLE_CLOCK].value == PB_FTRACE_MONOTONIC_RAW;
    struct bundle bundle = {clocks_find(&d->clocks, d->sequence->id,
                                        is_raw ? PB_CLOCK_MONOTONIC_RAW : PB_CLOCK_BOOTTIME),
                            enter_cpu(d, fields[BUNDLE_CPU].value),
                            .errors =
                                pb_repeated(fields[BUNDLE_ERRORS].tag ? message : (struct text){0},
                                            PB_BYTES(BUNDLE_ERRORS), &d->is_malformed)};
    if (!is_raw && fields[BUNDLE_CLOCK].value)
        bundle.offset =
            (int64_t)(fields[BUNDLE_BOOT_TIME].value - fields[BUNDLE_FTRACE_TIME].value);
    find_next_error(d, &bundle);
    return bundle;
}

void perfetto_decode_bundle(struct perfetto_decoder *d, struct text message) {
    INDEX_FIELDS(d, fields, message, BUNDLE_DESCRIPTORS);
    if (fields[BUNDLE_DESCRIPTORS].tag)
        perfetto_describe_kernel_events(d, d->machine->id, message, false);
    if (perfetto_cpu(d, fields[BUNDLE_CPU].value) == NO_CPU)
        return;
    struct bundle bundle = open_bundle(d, message, fields);
    if (fields[BUNDLE_LOST_EVENTS].value) {
        perfetto_count(d, &PERFETTO_FTRACE_OVERRUNS);
        bundle.cpu->overruns++;
        cut_cpu(d, bundle.cpu);
    }
    SCOPED(compact_sched_deinit) struct compact_sched compact = {0};
    if (fields[BUNDLE_COMPACT_SCHED].tag)
        compact_sched_init(&compact, d, fields[BUNDLE_COMPACT_SCHED].bytes);
    struct pb_repeated events = pb_repeated(message, PB_BYTES(BUNDLE_EVENT), &d->is_malformed);
    for (struct text event; pb_next_bytes(&events, &event);)
        decode_event(d, &bundle, &compact, event);
    compact_sched_advance(&compact, d, &bundle, UINT64_MAX);
    if (d->is_malformed || bundle.error_ns != UINT64_MAX)
        cut_cpu(d, bundle.cpu);
}
