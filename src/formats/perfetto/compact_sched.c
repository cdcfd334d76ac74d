// Compact switches and wakeups. They leave out the thread that was running, which is the last that
// came onto their CPU.
#include "formats/perfetto/ftrace.h"

enum { DELTAS, TIDS, PRIORITIES, NAMES };
enum { STATES = NAMES + 1, SWITCH_COLUMNS };
enum { TARGETS = NAMES + 1, FLAGS, WAKING_COLUMNS };

// It is damage unless all the columns end together.
static void next_row(struct perfetto_decoder *d, struct compact_table *table) {
    unsigned filled = 0;
    for (unsigned column = 0; column < MOST_COMPACT_COLUMNS; column++)
        if (table->present >> column & 1)
            filled |= pb_next_number(&table->columns[column], &table->row[column]) << column;
    d->is_malformed |= filled != 0 && filled != table->present;
    table->has_row = filled == table->present;
    table->ns += table->row[DELTAS];
}

// The columns from `needed` on may be missing, as they are from older recorders.
static void open_table(struct perfetto_decoder *d, struct compact_table *table, struct text message,
                       const uint8_t *fields, size_t count, size_t needed) {
    *table = (struct compact_table){.row[NAMES] = UINT64_MAX};
    for (size_t column = 0; column < count; column++) {
        struct pb_repeated values = table->columns[column] =
            pb_repeated(message, PB_VARINT(fields[column]), &d->is_malformed);
        table->present |= (column < needed || pb_next_number(&values, &(uint64_t){0})) << column;
    }
    next_row(d, table);
}

void compact_sched_init(struct compact_sched *compact, struct perfetto_decoder *d,
                        struct text message) {
    static const uint8_t SWITCHES[] = {COMPACT_SWITCH_DELTAS, COMPACT_NEXT_PIDS, COMPACT_NEXT_PRIOS,
                                       COMPACT_NEXT_NAME_INDEXES, COMPACT_PREV_STATES};
    static const uint8_t WAKINGS[] = {COMPACT_WAKING_DELTAS, COMPACT_WAKING_PIDS,
                                      COMPACT_WAKING_PRIOS,  COMPACT_WAKING_NAME_INDEXES,
                                      COMPACT_WAKING_CPUS,   COMPACT_WAKING_FLAGS};
    struct pb_repeated texts = pb_repeated(message, PB_BYTES(COMPACT_NAMES), &d->is_malformed);
    for (struct text text; pb_next_bytes(&texts, &text);)
        *vec_add(&compact->names) = catalog_intern(d->catalog, text);
    open_table(d, &compact->switches, message, SWITCHES, SWITCH_COLUMNS, SWITCH_COLUMNS);
    open_table(d, &compact->wakings, message, WAKINGS, WAKING_COLUMNS, PRIORITIES);
}

static uint32_t name_in(const struct compact_sched *compact, const uint64_t *row) {
    return row[NAMES] < compact->names.count ? compact->names.at[row[NAMES]] : 0;
}

// Its thread is not known before the CPU's first switch.
static struct ftrace_event event_on(struct perfetto_decoder *d, struct ftrace_cpu *cpu,
                                    int64_t ts) {
    uint32_t thread = cpu->running ?: cpu->has_switched ? perfetto_thread(d, 0, 0) : 0;
    return (struct ftrace_event){ts, d->catalog->threads.at[thread].tid, .cpu = cpu,
                                 .thread = thread, .is_modelled = true};
}

static void add_switch(struct compact_sched *compact, struct perfetto_decoder *d,
                       struct ftrace_cpu *cpu, int64_t ts) {
    const uint64_t *row = compact->switches.row;
    uint32_t name = name_in(compact, row);
    struct ftrace_event event = event_on(d, cpu, ts);
    const uint64_t values[] = {
        [SWITCH_PREV_COMM] = cpu->name,      [SWITCH_PREV_PID] = event.tid,
        [SWITCH_PREV_PRIO] = cpu->priority,  [SWITCH_PREV_STATE] = row[STATES],
        [SWITCH_NEXT_COMM] = name,           [SWITCH_NEXT_PID] = row[TIDS],
        [SWITCH_NEXT_PRIO] = row[PRIORITIES]};
    kernel_add_compact_event(d, &event, event.thread ? COMPACT_SWITCH : COMPACT_FIRST_SWITCH,
                             values);
    sched_note_arrival(cpu, name, row[PRIORITIES]);
    if (cpu->running || row[TIDS])
        return sched_add_switch(d, cpu,
                                (struct context_switch){ts, sched_thread(d, (int64_t)row[TIDS], ts),
                                                        cpu->running, name, row[STATES],
                                                        row[PRIORITIES]});
    // As a switch from nothing known to nothing, it would be a cut.
    if (cpu->is_cut) // a wakeup of no thread ends the gap instead
        sched_add_wakeup(d, &(struct ftrace_event){ts, .cpu = cpu}, 0);
}

static void add_waking(const struct compact_sched *compact, struct perfetto_decoder *d,
                       struct ftrace_cpu *cpu, int64_t ts) {
    const uint64_t *row = compact->wakings.row;
    struct ftrace_event event = event_on(d, cpu, ts);
    event.flags = row[FLAGS];
    const uint64_t values[] = {[WAKING_COMM] = name_in(compact, row),
                               [WAKING_PID] = row[TIDS],
                               [WAKING_PRIO] = row[PRIORITIES],
                               [WAKING_SUCCESS] = true,
                               [WAKING_TARGET_CPU] = row[TARGETS]};
    kernel_add_compact_event(d, &event, COMPACT_WAKING, values);
    sched_add_wakeup(d, &event, (int64_t)row[TIDS]);
}

void compact_sched_advance(struct compact_sched *compact, struct perfetto_decoder *d,
                           struct bundle *bundle, uint64_t ns) {
    struct compact_table *switches = &compact->switches, *wakings = &compact->wakings;
    for (;;) {
        bool is_switch = switches->has_row && (!wakings->has_row || switches->ns <= wakings->ns);
        struct compact_table *next = is_switch ? switches : wakings;
        if (!next->has_row || next->ns > ns)
            return;
        int64_t ts = ftrace_arrive(d, bundle, next->ns);
        if (is_switch)
            add_switch(compact, d, bundle->cpu, ts);
        else
            add_waking(compact, d, bundle->cpu, ts);
        next_row(d, next);
    }
}

void compact_sched_deinit(struct compact_sched *compact) {
    vec_deinit(&compact->names);
}
