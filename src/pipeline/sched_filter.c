#include "pipeline/sched_filter.h"

#include "model/gaps.h"
#include "model/sweep.h"

struct filtered_cpu {
    uint32_t running; // if it is wanted
    bool is_past_range;
    bool is_holding; // `held`: the stay or the cut that is open before the range
    struct early_event held;
    bool is_cut, has_dropped; // since the last event that went out
    int64_t dropped_at;
};

static uint32_t if_wanted(const struct sched_filter *f, uint32_t thread) {
    return selection_takes_thread(f->selection, f->catalog, f->catalog->threads.at[thread].process,
                                  thread)
               ? thread
               : 0;
}

static void keep(struct filtered_cpu *cpu, const struct event *event, struct batch *out) {
    bool is_cut = event->kind == EVENT_SWITCH && switch_is_cut(event);
    if (is_cut && cpu->has_dropped)
        batch_mark_cpu(out, event->track, event->cpu, cpu->dropped_at);
    batch_borrow(out, event);
    cpu->is_cut = is_cut;
    cpu->has_dropped = false;
}

static void drop(struct filtered_cpu *cpu, const struct event *event, struct batch *out) {
    if (cpu->is_cut)
        batch_mark_cpu(out, event->track, event->cpu, event->ts);
    cpu->has_dropped = !cpu->is_cut;
    cpu->is_cut = false;
    cpu->dropped_at = event->ts;
}

static void release(struct filtered_cpu *cpu, struct batch *out) {
    if (cpu->is_holding)
        keep(cpu, &cpu->held.event, out);
    cpu->is_holding = false;
}

static void forget_open_states(struct sched_filter *f) {
    if (f->open_states)
        open_states_deinit(f->open_states);
    free(f->open_states);
    f->open_states = NULL;
}

static void release_open_states(struct sched_filter *f, struct batch *out) {
    early_events needed = {0};
    vec_each (cpu, &f->cpus) {
        if (cpu->is_holding)
            *vec_add(&needed) = cpu->held;
        cpu->is_holding = false;
    }
    open_states_collect(f->open_states, &needed, out);
    vec_each (early, &needed)
        if (early->event.kind == EVENT_WAIT)
            batch_borrow(out, &early->event);
        else
            keep(&f->cpus.at[early->event.track], &early->event, out);
    vec_deinit(&needed);
    forget_open_states(f);
}

static struct early_event pass_early(struct sched_filter *f, struct event event) {
    event.details_size = 0;
    struct early_event early = {++f->early_events, event};
    if (f->open_states)
        open_states_add(f->open_states, early);
    return early;
}

// Like any event of its CPU, one that is not wanted ends a gap.
static void filter_early_switch(struct sched_filter *f, struct filtered_cpu *cpu,
                                struct event change) {
    bool is_cut = switch_is_cut(&change), had_stay = cpu->running;
    if (!had_stay || !switch_ends_stay(f->catalog, &change, cpu->running))
        change.outgoing = if_wanted(f, change.outgoing);
    cpu->running = change.thread = if_wanted(f, change.thread);
    if (switch_is_cut(&change) && !is_cut && !had_stay)
        change.kind = EVENT_WAKEUP;
    cpu->held = pass_early(f, change);
    cpu->held.event.outgoing = 0;
    cpu->held.event.subtype = STATE_RUNNABLE;
    cpu->is_holding = is_cut || cpu->running;
}

static void filter_early(struct sched_filter *f, struct filtered_cpu *cpu, struct event event) {
    if (event.kind == EVENT_SWITCH)
        return filter_early_switch(f, cpu, event);
    if (event.kind == EVENT_WAKEUP)
        cpu->is_holding &= cpu->running != 0; // a gap ends here
    event.thread = if_wanted(f, event.thread);
    pass_early(f, event);
}

// One that is left with no thread is a cut only if it shows that switches are missing.
static void filter_switch(const struct sched_filter *f, struct filtered_cpu *cpu,
                          struct time_range range, struct event change, struct batch *out) {
    bool is_needed = cpu->running || switch_is_cut(&change);
    cpu->is_past_range = change.ts > range.end;
    if (!cpu->running || !switch_ends_stay(f->catalog, &change, cpu->running))
        change.outgoing = cpu->is_past_range ? 0 : if_wanted(f, change.outgoing);
    cpu->running = change.thread = cpu->is_past_range ? 0 : if_wanted(f, change.thread);
    change.subtype = change.outgoing ? change.subtype : STATE_RUNNABLE;
    change.priority = change.thread ? change.priority : 0;
    change.flags |= cpu->is_past_range ? SWITCH_IS_PAST_RANGE : 0;
    is_needed |= !switch_is_cut(&change);
    if (is_needed)
        keep(cpu, &change, out);
    else if (!cpu->is_past_range)
        drop(cpu, &change, out);
}

static void filter_wakeup(const struct sched_filter *f, struct filtered_cpu *cpu,
                          struct time_range range, const struct event *wakeup, struct batch *out) {
    if (wakeup->ts > range.end)
        return;
    if (if_wanted(f, wakeup->thread) == wakeup->thread)
        keep(cpu, wakeup, out);
    else
        drop(cpu, wakeup, out);
}

void sched_filter_add(struct sched_filter *f, struct time_range range, struct event event,
                      struct batch *out) {
    struct filtered_cpu *cpu = vec_slot(&f->cpus, event.track);
    if (event.ts < range.start)
        return filter_early(f, cpu, event);
    if (f->open_states)
        release_open_states(f, out);
    release(cpu, out);
    if (event.kind == EVENT_WAKEUP)
        filter_wakeup(f, cpu, range, &event, out);
    else if (event.kind == EVENT_SWITCH && !cpu->is_past_range)
        filter_switch(f, cpu, range, event, out);
    else if (event.ts <= range.end && if_wanted(f, event.thread))
        batch_borrow(out, &event);
}

void sched_filter_add_stack(struct sched_filter *f, const struct event *sample) {
    if (f->open_states && if_wanted(f, sample->thread))
        open_states_add_stack(f->open_states, sample);
}

void sched_filter_finish(struct sched_filter *f, struct batch *out) {
    if (f->open_states)
        release_open_states(f, out);
    vec_each (cpu, &f->cpus)
        release(cpu, out);
}

void sched_filter_mark(const struct sched_filter *f, struct marks *marks) {
    if (f->open_states)
        open_states_mark(f->open_states, marks);
    vec_each (cpu, &f->cpus) {
        if (cpu->running || cpu->is_past_range || cpu->is_cut || cpu->has_dropped)
            mark_track(marks, cpu - f->cpus.at);
        mark_thread(marks, cpu->running);
        mark_events(marks, &(struct batch){{&cpu->held.event, cpu->is_holding}}, 0);
    }
}

void sched_filter_deinit(struct sched_filter *f) {
    forget_open_states(f);
    vec_deinit(&f->cpus);
}
