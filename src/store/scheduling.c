#include "store/scheduling.h"

#include "model/gaps.h"
#include "model/scheduling.h"

static const struct diagnostic CUT_STAYS = {"unfinished_stays", SEVERITY_INFO,
                                            "stays on a CPU whose end is among missing switches"};

struct loaded_cpu {
    uint32_t stay, running; // a row, and its thread
    uint32_t open_gap;      // one more than its index
    uint32_t stretch;       // a row, until it ends
    bool is_seen;
    int64_t since, last_ts; // of the stay, and of any event
};

static void note_time(struct scheduling *s, uint32_t source, int64_t ts) {
    struct source_end *end = vec_slot(&s->source_ends, source);
    if (!end->is_set || ts > end->ts)
        *end = (struct source_end){true, ts};
}

// `detail` is for the transition's union. The rest is the event's.
static struct transition *add_transition(struct scheduling *s, const struct event *event,
                                         enum transition_kind kind, uint32_t thread,
                                         uint32_t detail) {
    uint32_t source = scheduling_source(s->store->catalog, event);
    note_time(s, source, event->ts);
    struct transition *t = sorter_add(&s->transitions, event->ts, sizeof *t);
    t->kind = kind;
    t->subtype = event->subtype;
    t->is_past_range = event->kind == EVENT_SWITCH && event->flags & SWITCH_IS_PAST_RANGE;
    t->thread = thread;
    t->source = source;
    t->track = detail;
    t->cpu = event->track || kind == HOLDS_PLACE ? event->cpu : NO_CPU;
    return t;
}

static void end_stretch(struct scheduling *s, struct loaded_cpu *cpu, int64_t ts) {
    if (cpu->stretch)
        table_set(&s->store->tables[TABLE_CPU_STRETCHES], STRETCH_END, cpu->stretch, ts);
    cpu->stretch = 0;
}

static void begin_stretch(struct scheduling *s, struct loaded_cpu *cpu,
                          const struct event *change) {
    struct table *stretches = &s->store->tables[TABLE_CPU_STRETCHES];
    note_time(s, s->store->catalog->tracks.at[change->track].source, change->ts);
    cpu->stretch = table_add_row(stretches);
    table_put(stretches, STRETCH_TS, change->ts);
    table_put(stretches, STRETCH_TRACK, change->track);
    table_put(stretches, STRETCH_CPU, change->cpu);
}

// Keeps track of the time in which the CPU's events are missing.
static struct loaded_cpu *arrive(struct scheduling *s, const struct event *event) {
    struct loaded_cpu *cpu = vec_slot(&s->cpus, event->track);
    bool is_cut = event->kind == EVENT_SWITCH && switch_is_cut(event);
    if (is_cut && !cpu->open_gap) {
        *vec_add(&s->gaps) =
            (struct scheduling_gap){scheduling_source(s->store->catalog, event),
                                    cpu->is_seen ? cpu->last_ts : INT64_MIN, INT64_MAX};
        cpu->open_gap = s->gaps.count;
    } else if (!is_cut && cpu->open_gap) {
        s->gaps.at[cpu->open_gap - 1].end = event->ts;
        cpu->open_gap = 0;
    }
    cpu->is_seen = true;
    cpu->last_ts = event->ts;
    return cpu;
}

// Gives the thread that leaves the CPU.
static uint32_t end_stay(struct scheduling *s, struct loaded_cpu *cpu, const struct event *change) {
    struct table *sched = &s->store->tables[TABLE_SCHED];
    if (!cpu->stay) {
        if (change->outgoing || switch_is_cut(change))
            end_stretch(s, cpu, cpu->since);
        return change->outgoing;
    }
    if (switch_ends_stay(s->store->catalog, change, cpu->running)) {
        table_set(sched, SCHED_DUR, cpu->stay, subtract_clamped(change->ts, cpu->since));
        table_set(sched, SCHED_END_STATE, cpu->stay, change->subtype);
        return cpu->running;
    }
    end_stretch(s, cpu, cpu->since);
    table_set(sched, SCHED_IS_CUT, cpu->stay, true);
    diagnostics_count(&s->store->catalog->diagnostics, &CUT_STAYS, 1);
    add_transition(s, change, VANISHES, cpu->running, change->track);
    return change->outgoing;
}

static void begin_stay(struct scheduling *s, struct loaded_cpu *cpu, const struct event *change) {
    struct table *sched = &s->store->tables[TABLE_SCHED];
    cpu->stay = change->thread ? table_add_row(sched) : 0;
    cpu->since = change->ts;
    cpu->running = change->thread;
    if (!cpu->stay)
        return;
    table_put(sched, SCHED_TS, change->ts);
    table_put(sched, SCHED_DUR, -1);
    table_put(sched, SCHED_CPU, change->cpu);
    table_put(sched, SCHED_THREAD, change->thread);
    table_put(sched, SCHED_PRIORITY, change->priority);
}

static void add_switch(struct scheduling *s, const struct event *change) {
    struct loaded_cpu *cpu = arrive(s, change);
    uint32_t outgoing = end_stay(s, cpu, change);
    begin_stay(s, cpu, change);
    if (!cpu->stretch && !switch_is_cut(change))
        begin_stretch(s, cpu, change);
    if (outgoing)
        add_transition(s, change, LEAVES, outgoing, change->track);
    if (change->thread)
        add_transition(s, change, RUNS, change->thread, change->track);
}

static void add_wait(struct scheduling *s, const struct event *wait) {
    uint32_t reason = s->store->catalog->classes.at[wait->class].name;
    enum thread_state state = state_forced_by(s->store->catalog, wait);
    if (state)
        add_transition(s, wait, IS_STOPPED, wait->thread, reason)->subtype = state;
    else
        add_transition(s, wait, HAS_REASON, wait->thread, reason);
}

static void add_wakeup(struct scheduling *s, const struct event *wakeup) {
    if (wakeup->track)
        arrive(s, wakeup);
    if (wakeup->flags & EVENT_TIMELESS)
        add_transition(s, wakeup, HOLDS_PLACE, wakeup->thread, 0);
    else if (wakeup->thread)
        add_transition(s, wakeup, WAKES, wakeup->thread, wakeup->waker);
    else if (wakeup->track)
        add_transition(s, wakeup, TIME_PASSES, 0, 0);
}

void scheduling_add(struct scheduling *s, const struct event *event) {
    if (event->kind == EVENT_SWITCH)
        add_switch(s, event);
    else if (event->kind == EVENT_WAKEUP)
        add_wakeup(s, event);
    else if (event->kind == EVENT_WAIT && event->thread)
        add_wait(s, event);
    else if (event->kind == EVENT_SAMPLE && event->thread &&
             sample_is_at_switch(&s->sample_kinds, s->store->catalog, event))
        add_transition(s, event, HAS_STACK, event->thread, event->stack);
}

bool scheduling_finish(struct scheduling *s, struct error *err) {
    for (uint32_t track = 0; track < s->cpus.count; track++)
        if (s->cpus.at[track].stretch)
            end_stretch(s, &s->cpus.at[track],
                        s->source_ends.at[s->store->catalog->tracks.at[track].source].ts);
    sorter_rewind(&s->transitions);
    fill_thread_states(&s->store->tables[TABLE_THREAD_STATES], &s->transitions, &s->gaps);
    return sorter_ok(&s->transitions, err);
}

void scheduling_deinit(struct scheduling *s) {
    vec_deinit(&s->cpus);
    vec_deinit(&s->source_ends);
    vec_deinit(&s->sample_kinds);
    sorter_deinit(&s->transitions);
    vec_deinit(&s->gaps);
}
