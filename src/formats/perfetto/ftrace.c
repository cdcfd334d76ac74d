// The kernel's events: context switches, plain and compact, and the text that programs write.
#include "formats/perfetto/decoder.h"
#include "model/gaps.h"
#include "model/linux_state.h"

static const struct diagnostic OTHER_EVENTS = {
    "perfetto_other_ftrace_events", SEVERITY_SKIPPED,
    "kernel events other than context switches and atrace text, which weft does not model"};

struct bundle {
    uint32_t cpu, clock_id;
    struct ftrace_cpu *state;
    int64_t offset; // from the kernel's times to that clock's
};

struct context_switch {
    int64_t ts, tid;
    uint32_t outgoing, name;
    uint64_t state, priority;
};

void perfetto_decode_system_info(struct perfetto_decoder *d, struct text info) {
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

// The events that the CPU has lost lie between its last one and `ts`.
static NOINLINE void end_gap(struct perfetto_decoder *d, struct ftrace_cpu *cpu, int64_t ts) {
    perfetto_cut_atrace(d, cpu->last_ts);
    perfetto_cut_atrace(d, subtract_clamped(ts, ts > cpu->last_ts));
    cpu->cut = cpu->running ?: cpu->cut;
    cpu->running = 0;
    cpu->follows_gap = false;
}

// Gives the time of the CPU's next event.
static int64_t arrive(struct perfetto_decoder *d, const struct bundle *bundle, uint64_t ns) {
    int64_t ts =
        perfetto_implied_time(d, bundle->clock_id, add_clamped((int64_t)ns, bundle->offset));
    struct ftrace_cpu *cpu = bundle->state;
    if (unlikely(cpu->follows_gap))
        end_gap(d, cpu, ts);
    cpu->last_ts = cpu->is_seen ? MAX(cpu->last_ts, ts) : ts;
    cpu->is_seen = true;
    return ts;
}

// The idle thread is none.
static uint32_t scheduled_thread(struct perfetto_decoder *d, int64_t tid, uint32_t name,
                                 int64_t ts) {
    uint32_t thread = tid ? perfetto_thread(d, 0, tid) : 0;
    perfetto_name_thread(d, thread, name, NAMED_BY_SCHEDULER, ts);
    return thread;
}

static void add_switch(struct perfetto_decoder *d, const struct bundle *bundle,
                       struct context_switch change) {
    if (!d->machine->has_kernel && !is_timeless_state(change.state))
        perfetto_prescan(d);
    uint32_t thread = scheduled_thread(d, change.tid, change.name, change.ts);
    uint32_t track = registry_cpu_track(d->request.registry, bundle->cpu);
    if (unlikely(bundle->state->cut && change.outgoing))
        batch_cut_stay(d->out, track, (int32_t)bundle->cpu, change.ts);
    struct event *event = batch_start(d->out, EVENT_SWITCH, change.ts);
    event->subtype = linux_state_of(change.state, !d->machine->has_old_states);
    event->cpu = (int32_t)bundle->cpu;
    event->track = track;
    event->thread = thread;
    event->outgoing = change.outgoing;
    event->priority = (int32_t)change.priority;
    bundle->state->running = thread;
    bundle->state->cut = 0;
}

static void decode_switch(struct perfetto_decoder *d, const struct bundle *bundle, int64_t ts,
                          struct text message) {
    INDEX_FIELDS(d, fields, message, SWITCH_NEXT_PRIO);
    struct context_switch change = {ts, (int64_t)fields[SWITCH_NEXT_PID].value,
                                    .state = fields[SWITCH_PREV_STATE].value,
                                    .priority = fields[SWITCH_NEXT_PRIO].value};
    change.outgoing =
        scheduled_thread(d, (int64_t)fields[SWITCH_PREV_PID].value,
                         catalog_intern(d->catalog, fields[SWITCH_PREV_COMM].bytes), ts);
    change.name = catalog_intern(d->catalog, fields[SWITCH_NEXT_COMM].bytes);
    add_switch(d, bundle, change);
}

static void decode_event(struct perfetto_decoder *d, const struct bundle *bundle,
                         struct text message) {
    INDEX_FIELDS(d, fields, message, FTRACE_SCHED_SWITCH);
    if (!fields[FTRACE_SCHED_SWITCH].tag && !fields[FTRACE_PRINT].tag)
        return perfetto_count(d, &OTHER_EVENTS);
    if (!fields[FTRACE_TIMESTAMP].tag)
        return perfetto_count(d, &PERFETTO_UNTIMED);
    int64_t ts = arrive(d, bundle, fields[FTRACE_TIMESTAMP].value);
    if (fields[FTRACE_SCHED_SWITCH].tag)
        return decode_switch(d, bundle, ts, fields[FTRACE_SCHED_SWITCH].bytes);
    perfetto_decode_atrace(
        d, ts, (int64_t)fields[FTRACE_PID].value,
        pb_find(fields[FTRACE_PRINT].bytes, PB_BYTES(PRINT_TEXT), &d->is_malformed).bytes);
}

// Compact switches lie in columns.
enum column { DELTAS, STATES, TIDS, PRIORITIES, NAMES, COLUMNS };

// False at the end of the columns, which is damage unless they all end there.
static bool next_row(struct perfetto_decoder *d, struct pb_repeated *columns, uint64_t *row) {
    size_t filled = 0;
    for (size_t column = 0; column < COLUMNS; column++)
        filled += pb_next_number(&columns[column], &row[column]);
    d->is_malformed |= filled != 0 && filled != COLUMNS;
    return filled == COLUMNS;
}

static void decode_compact(struct perfetto_decoder *d, const struct bundle *bundle,
                           struct text message) {
    static const uint8_t FIELDS[COLUMNS] = {COMPACT_SWITCH_DELTAS, COMPACT_PREV_STATES,
                                            COMPACT_NEXT_PIDS, COMPACT_NEXT_PRIOS,
                                            COMPACT_NEXT_NAME_INDEXES};
    VEC(uint32_t) names = {0};
    struct pb_repeated texts = pb_repeated(message, PB_BYTES(COMPACT_NAMES), &d->is_malformed);
    for (struct text text; pb_next_bytes(&texts, &text);)
        *vec_add(&names) = catalog_intern(d->catalog, text);
    struct pb_repeated columns[COLUMNS];
    for (size_t column = 0; column < COLUMNS; column++)
        columns[column] = pb_repeated(message, PB_VARINT(FIELDS[column]), &d->is_malformed);
    for (uint64_t row[COLUMNS], ns = 0; next_row(d, columns, row);) {
        ns += row[DELTAS];
        int64_t ts = arrive(d, bundle, ns);
        add_switch(d, bundle,
                   (struct context_switch){ts, (int64_t)row[TIDS], bundle->state->running,
                                           row[NAMES] < names.count ? names.at[row[NAMES]] : 0,
                                           row[STATES], row[PRIORITIES]});
    }
    vec_deinit(&names);
    struct pb_repeated wakings =
        pb_repeated(message, PB_VARINT(COMPACT_WAKING_DELTAS), &d->is_malformed);
    uint64_t count = 0;
    for (uint64_t delta; pb_next_number(&wakings, &delta);)
        count++;
    diagnostics_count(&d->catalog->diagnostics, &OTHER_EVENTS, count);
}

static struct ftrace_cpu *cpu_state(struct perfetto_decoder *d, uint32_t cpu) {
    uintptr_t machine = (uintptr_t)d->request.registry;
    size_t number = map_get(&d->cpu_numbers, cpu, machine);
    if (!number)
        map_put(&d->cpu_numbers, cpu, machine, number = d->cpus.count + 1);
    return vec_slot(&d->cpus, number - 1);
}

// The kernel may have overwritten events, or the recorder may have lost whole bundles.
static void note_losses(struct perfetto_decoder *d, struct ftrace_cpu *cpu, bool has_overrun) {
    if (has_overrun)
        perfetto_count(d, &PERFETTO_FTRACE_OVERRUNS);
    cpu->follows_gap |= cpu->is_seen && (has_overrun || cpu->losses != d->sequence->losses);
    cpu->losses = d->sequence->losses;
}

void perfetto_decode_bundle(struct perfetto_decoder *d, struct text message) {
    INDEX_FIELDS(d, fields, message, BUNDLE_BOOT_TIME);
    struct bundle bundle = {perfetto_cpu(d, fields[BUNDLE_CPU].value), PB_CLOCK_BOOTTIME,
                            cpu_state(d, fields[BUNDLE_CPU].value)};
    if (fields[BUNDLE_CLOCK].value == PB_FTRACE_MONOTONIC_RAW)
        bundle.clock_id = PB_CLOCK_MONOTONIC_RAW;
    else if (fields[BUNDLE_CLOCK].value)
        bundle.offset =
            (int64_t)(fields[BUNDLE_BOOT_TIME].value - fields[BUNDLE_FTRACE_TIME].value);
    note_losses(d, bundle.state, fields[BUNDLE_LOST_EVENTS].value);
    if (fields[BUNDLE_COMPACT_SCHED].tag)
        decode_compact(d, &bundle, fields[BUNDLE_COMPACT_SCHED].bytes);
    struct pb_repeated events = pb_repeated(message, PB_BYTES(BUNDLE_EVENT), &d->is_malformed);
    for (struct text event; pb_next_bytes(&events, &event);)
        decode_event(d, &bundle, event);
}
