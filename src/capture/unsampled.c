#include "capture/unsampled.h"

static int64_t period_of(const struct unsampled *u) {
    return (int64_t)u->attr->sample_period;
}

// A real sample may be half a period late. The kernel also lets related threads take over each
// other's timers, so what one is owed counts only if its CPU is owed that much too.
static void charge(struct unsampled *u, struct cpu_account *cpu, struct ring_origin now,
                   bool is_sample, struct buffer *to) {
    int64_t period = period_of(u), overdue = period + period / 2;
    int64_t change = now.time - cpu->running.time - (is_sample ? period : 0);
    int64_t owed = (int64_t)map_get(&u->owed, now.tid, now.cpu) + change;
    cpu->owed += change;
    for (; MIN(owed, cpu->owed) >= overdue; owed -= period, cpu->owed -= period) {
        struct ring_origin due = now;
        due.time = MAX(cpu->running.time, now.time - (MIN(owed, cpu->owed) - period));
        ring_record_add_sample(to, u->attr, due);
    }
    map_put(&u->owed, now.tid, now.cpu, owed);
}

// Any record shows that its thread is running: the first program has no switch to start with.
void unsampled_take(struct unsampled *u, const struct ring_record *record, struct buffer *to) {
    struct ring_origin now = record->origin;
    struct cpu_account *cpu = vec_slot(&u->cpus, now.cpu);
    uint32_t type = record->header.type;
    bool is_switch = type == PERF_RECORD_SWITCH;
    bool is_leaving = type == PERF_RECORD_EXIT ||
                      (is_switch && record->header.misc & PERF_RECORD_MISC_SWITCH_OUT);
    if (cpu->running.tid == now.tid && type != PERF_RECORD_LOST && (is_leaving || !is_switch))
        charge(u, cpu, now, type == PERF_RECORD_SAMPLE, to);
    cpu->running = is_leaving ? (struct ring_origin){0} : now;
    if (type == PERF_RECORD_EXIT)
        *vec_add(&u->exits) = now;
}

// What several threads leave adds up to a period, and the last of them gets the sample. So each
// gets its due on average.
static void settle(struct unsampled *u, struct ring_origin exit, struct buffer *to) {
    for (size_t cpu = 0; cpu < u->cpus.count; cpu++) {
        int64_t owed = (int64_t)map_get(&u->owed, exit.tid, cpu);
        map_put(&u->owed, exit.tid, cpu, 0);
        u->cpus.at[cpu].owed -= owed;
        u->owed_to_ended += owed;
    }
    for (; u->owed_to_ended >= period_of(u); u->owed_to_ended -= period_of(u))
        ring_record_add_sample(to, u->attr, exit);
}

// A thread's last records from another CPU may come a round after its exit.
void unsampled_end_round(struct unsampled *u, bool is_last, struct buffer *to) {
    size_t settled = is_last ? u->exits.count : u->exits_of_earlier_rounds;
    for (size_t i = 0; i < u->exits.count; i++)
        if (i < settled)
            settle(u, u->exits.at[i], to);
        else
            u->exits.at[i - settled] = u->exits.at[i];
    u->exits_of_earlier_rounds = u->exits.count -= settled;
}

void unsampled_deinit(struct unsampled *u) {
    vec_deinit(&u->cpus);
    vec_deinit(&u->exits);
    map_deinit(&u->owed);
}
