// Compact switches and wakeups. They leave out the thread that was running, which is the last that
// came onto their CPU.
#include "formats/perfetto/ftrace.h"

enum { DELTAS, TIDS };
enum { STATES = TIDS + 1, PRIORITIES, NAMES };
enum { FLAGS = TIDS + 1 };

// It is damage unless all the columns end together.
static void next_row(struct perfetto_decoder *d, struct compact_table *table) {
    size_t filled = 0;
    for (size_t column = 0; column < table->count; column++)
        filled += pb_next_number(&table->columns[column], &table->row[column]);
    d->is_malformed |= filled != 0 && filled != table->count;
    table->has_row = filled == table->count;
    table->ns += table->row[DELTAS];
}

static void open_table(struct perfetto_decoder *d, struct compact_table *table, struct text message,
                       const uint8_t *fields, size_t count) {
    *table = (struct compact_table){.count = count};
    for (size_t column = 0; column < count; column++)
        table->columns[column] = pb_repeated(message, PB_VARINT(fields[column]), &d->is_malformed);
    next_row(d, table);
}

void compact_sched_init(struct compact_sched *compact, struct perfetto_decoder *d,
                        struct text message) {
    static const uint8_t SWITCHES[] = {COMPACT_SWITCH_DELTAS, COMPACT_NEXT_PIDS,
                                       COMPACT_PREV_STATES, COMPACT_NEXT_PRIOS,
                                       COMPACT_NEXT_NAME_INDEXES};
    static const uint8_t WAKINGS[] = {COMPACT_WAKING_DELTAS, COMPACT_WAKING_PIDS,
                                      COMPACT_WAKING_FLAGS};
    struct pb_repeated texts = pb_repeated(message, PB_BYTES(COMPACT_NAMES), &d->is_malformed);
    for (struct text text; pb_next_bytes(&texts, &text);)
        *vec_add(&compact->names) = catalog_intern(d->catalog, text);
    // Older recorders have no flags.
    struct pb_repeated flags =
        pb_repeated(message, PB_VARINT(COMPACT_WAKING_FLAGS), &d->is_malformed);
    bool has_flags = pb_next_number(&flags, &(uint64_t){0});
    open_table(d, &compact->switches, message, SWITCHES, COUNT_OF(SWITCHES));
    open_table(d, &compact->wakings, message, WAKINGS, has_flags ? COUNT_OF(WAKINGS) : FLAGS);
}

static void add_switch(struct compact_sched *compact, struct perfetto_decoder *d,
                       struct ftrace_cpu *cpu, int64_t ts) {
    const uint64_t *row = compact->switches.row;
    uint32_t name = row[NAMES] < compact->names.count ? compact->names.at[row[NAMES]] : 0;
    if (cpu->running || row[TIDS])
        return sched_add_switch(d, cpu,
                                (struct context_switch){ts, (int64_t)row[TIDS], cpu->running, name,
                                                        row[STATES], row[PRIORITIES]});
    // As a switch from nothing known to nothing, it would be a cut.
    if (cpu->is_cut) // a wakeup of no thread ends the gap instead
        sched_add_wakeup(d, &(struct ftrace_event){ts, .cpu = cpu}, 0);
}

static void add_waking(const struct compact_sched *compact, struct perfetto_decoder *d,
                       struct ftrace_cpu *cpu, int64_t ts) {
    const uint64_t *row = compact->wakings.row;
    struct ftrace_event event = {ts, .flags = row[FLAGS], .cpu = cpu};
    sched_add_wakeup(d, &event, (int64_t)row[TIDS])->waker = cpu->running;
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
