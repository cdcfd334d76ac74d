#include "pipeline/sched_filter.h"

#include "model/gaps.h"
#include "model/sweep.h"

struct filtered_cpu {
    uint32_t running; // if it is wanted
    bool is_past_range;
    bool is_holding; // `held`: the stay or the cut that is open before the range
    struct event held;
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
        keep(cpu, &cpu->held, out);
    cpu->is_holding = false;
}

// One that is left with no thread is a cut only if it shows that switches are missing.
static void filter_switch(const struct sched_filter *f, struct filtered_cpu *cpu,
                          struct time_range range, struct event change, struct batch *out) {
    bool is_needed = cpu->running || switch_is_cut(&change);
    bool is_early = change.ts < range.start;
    cpu->is_past_range = change.ts > range.end;
    if (is_early) {
        is_needed = switch_is_cut(&change);
        change.outgoing = 0;
    } else if (!cpu->running || !switch_ends_stay(f->catalog, &change, cpu->running)) {
        change.outgoing = cpu->is_past_range ? 0 : if_wanted(f, change.outgoing);
    }
    cpu->running = change.thread = cpu->is_past_range ? 0 : if_wanted(f, change.thread);
    change.subtype = change.outgoing ? change.subtype : STATE_RUNNABLE;
    change.priority = change.thread ? change.priority : 0;
    change.flags |= cpu->is_past_range ? SWITCH_IS_PAST_RANGE : 0;
    is_needed |= !switch_is_cut(&change);
    if (is_early) {
        cpu->is_holding = is_needed;
        cpu->held = change;
        cpu->held.details_size = 0;
    } else if (is_needed) {
        keep(cpu, &change, out);
    } else if (!cpu->is_past_range) {
        drop(cpu, &change, out);
    }
}

static void filter_wakeup(const struct sched_filter *f, struct filtered_cpu *cpu,
                          struct time_range range, const struct event *wakeup, struct batch *out) {
    if (wakeup->ts < range.start)
        cpu->is_holding &= cpu->running != 0; // a gap ends here
    else if (wakeup->ts > range.end)
        return;
    else if (if_wanted(f, wakeup->thread) == wakeup->thread)
        keep(cpu, wakeup, out);
    else
        drop(cpu, wakeup, out);
}

void sched_filter_add(struct sched_filter *f, struct time_range range, struct event event,
                      struct batch *out) {
    struct filtered_cpu *cpu = vec_slot(&f->cpus, event.track);
    if (event.ts >= range.start)
        release(cpu, out);
    if (event.kind == EVENT_WAKEUP)
        filter_wakeup(f, cpu, range, &event, out);
    else if (event.kind == EVENT_SWITCH && !cpu->is_past_range)
        filter_switch(f, cpu, range, event, out);
    else if (event.ts >= range.start && event.ts <= range.end && if_wanted(f, event.thread))
        batch_borrow(out, &event);
}

void sched_filter_finish(struct sched_filter *f, struct batch *out) {
    vec_each (cpu, &f->cpus)
        release(cpu, out);
}

void sched_filter_mark(const struct sched_filter *f, struct marks *marks) {
    vec_each (cpu, &f->cpus) {
        mark_thread(marks, cpu->running);
        mark_events(marks, &(struct batch){{&cpu->held, cpu->is_holding}}, 0);
    }
}

void sched_filter_deinit(struct sched_filter *f) {
    vec_deinit(&f->cpus);
}
