// The kernel's events: context switches, plain and compact, and the text that programs write.
#include "formats/perfetto/decoder.h"
#include "model/linux_state.h"

static const struct diagnostic OTHER_EVENTS = {
    "perfetto_other_ftrace_events", SEVERITY_SKIPPED,
    "kernel events other than context switches and atrace text, which weft does not model"};
static const struct diagnostic EVENTS_LOST = {
    "perfetto_ftrace_overruns", SEVERITY_DATA_LOSS,
    "places where the kernel overwrote events before they were read"};

struct bundle {
    uint32_t cpu, clock_id;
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
    d->catalog->sources.at[d->request.source].kernel = release;
    d->has_kernel = true;
    d->has_old_states = !has_modern_states(catalog_text(d->catalog, release).at);
}

static int64_t time_of(struct perfetto_decoder *d, const struct bundle *bundle, uint64_t ns) {
    return perfetto_implied_time(d, bundle->clock_id, add_clamped((int64_t)ns, bundle->offset));
}

// The idle thread is none.
static uint32_t scheduled_thread(struct perfetto_decoder *d, int64_t tid, uint32_t name,
                                 int64_t ts) {
    uint32_t thread = tid ? perfetto_thread(d, 0, tid) : 0;
    perfetto_name_thread(d, thread, name, NAMED_BY_SCHEDULER, ts);
    return thread;
}

static void add_switch(struct perfetto_decoder *d, uint32_t cpu, struct context_switch change) {
    if (!d->has_kernel && !is_timeless_state(change.state))
        perfetto_prescan(d);
    uint32_t thread = scheduled_thread(d, change.tid, change.name, change.ts);
    struct event *event = batch_start(d->out, EVENT_SWITCH, change.ts);
    event->subtype = linux_state_of(change.state, !d->has_old_states);
    event->cpu = (int32_t)cpu;
    event->track = registry_cpu_track(d->request.registry, cpu);
    event->thread = thread;
    event->outgoing = change.outgoing;
    event->priority = (int32_t)change.priority;
    map_put(&d->running, cpu, 0, (uint64_t)thread + 1);
}

static void decode_switch(struct perfetto_decoder *d, uint32_t cpu, int64_t ts,
                          struct text message) {
    INDEX_FIELDS(d, fields, message, SWITCH_NEXT_PRIO);
    struct context_switch change = {ts, (int64_t)fields[SWITCH_NEXT_PID].value,
                                    .state = fields[SWITCH_PREV_STATE].value,
                                    .priority = fields[SWITCH_NEXT_PRIO].value};
    change.outgoing =
        scheduled_thread(d, (int64_t)fields[SWITCH_PREV_PID].value,
                         catalog_intern(d->catalog, fields[SWITCH_PREV_COMM].bytes), ts);
    change.name = catalog_intern(d->catalog, fields[SWITCH_NEXT_COMM].bytes);
    add_switch(d, cpu, change);
}

static void decode_event(struct perfetto_decoder *d, const struct bundle *bundle,
                         struct text message) {
    INDEX_FIELDS(d, fields, message, FTRACE_SCHED_SWITCH);
    if (!fields[FTRACE_SCHED_SWITCH].tag && !fields[FTRACE_PRINT].tag)
        return perfetto_count(d, &OTHER_EVENTS);
    if (!fields[FTRACE_TIMESTAMP].tag)
        return perfetto_count(d, &PERFETTO_UNTIMED);
    int64_t ts = time_of(d, bundle, fields[FTRACE_TIMESTAMP].value);
    if (fields[FTRACE_SCHED_SWITCH].tag)
        return decode_switch(d, bundle->cpu, ts, fields[FTRACE_SCHED_SWITCH].bytes);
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
        uint64_t running = map_get(&d->running, bundle->cpu, 0);
        add_switch(d, bundle->cpu,
                   (struct context_switch){time_of(d, bundle, ns), (int64_t)row[TIDS],
                                           running ? running - 1 : 0,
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

void perfetto_decode_bundle(struct perfetto_decoder *d, struct text message) {
    INDEX_FIELDS(d, fields, message, BUNDLE_BOOT_TIME);
    struct bundle bundle = {fields[BUNDLE_CPU].value, PB_CLOCK_BOOTTIME};
    if (fields[BUNDLE_CLOCK].value == PB_FTRACE_MONOTONIC_RAW)
        bundle.clock_id = PB_CLOCK_MONOTONIC_RAW;
    else if (fields[BUNDLE_CLOCK].value)
        bundle.offset =
            (int64_t)(fields[BUNDLE_BOOT_TIME].value - fields[BUNDLE_FTRACE_TIME].value);
    if (fields[BUNDLE_LOST_EVENTS].value)
        perfetto_count(d, &EVENTS_LOST);
    if (fields[BUNDLE_COMPACT_SCHED].tag)
        decode_compact(d, &bundle, fields[BUNDLE_COMPACT_SCHED].bytes);
    struct pb_repeated events = pb_repeated(message, PB_BYTES(BUNDLE_EVENT), &d->is_malformed);
    for (struct text event; pb_next_bytes(&events, &event);)
        decode_event(d, &bundle, event);
}
