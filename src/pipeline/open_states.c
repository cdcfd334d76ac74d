#include "pipeline/open_states.h"

#include "model/gaps.h"

// What happens to a thread from when it comes onto a CPU until it does so again.
enum step { COMES, NAMES_OBJECT, WAKES_EARLY, LEAVES, HAS_REASON, WAKES, STEPS };

struct turn {
    struct early_event steps[STEPS];
};

struct thread_story {
    struct turn before, now;
    uint64_t last_on_cpu; // the place of a switch that its CPU needs: the first, if it has several
    struct event stack;
    uint64_t stack_period;
};

struct cpu_story {
    struct early_event leaving;
    uint32_t running;
    bool is_in_gap;
};

static bool has(const struct turn *turn, enum step step) {
    return turn->steps[step].place;
}

static const struct event *event_at(const struct turn *turn, enum step step) {
    return &turn->steps[step].event;
}

// Another thread that suspends or deletes it counts as its leaving.
static enum thread_state left_as(const struct catalog *catalog, const struct turn *turn) {
    const struct event *left = event_at(turn, LEAVES);
    return left->kind == EVENT_WAIT ? state_forced_by(catalog, left) : left->subtype;
}

static bool is_running(const struct turn *turn) {
    return has(turn, COMES) && !has(turn, LEAVES);
}

// Following the threads.

// Since it last left a CPU, in a stay whose start may be lost.
static bool has_named_object(const struct turn *turn) {
    const struct early_event *steps = turn->steps;
    return steps[NAMES_OBJECT].place > MAX(steps[LEAVES].place, steps[WAKES].place);
}

// A thread that was preempted may still block on its object.
static struct turn *next_turn(const struct open_states *s, struct thread_story *story) {
    story->before = story->now;
    story->now = (struct turn){0};
    if (has_named_object(&story->before) || state_is_runnable(left_as(s->catalog, &story->before)))
        story->now.steps[NAMES_OBJECT] = story->before.steps[NAMES_OBJECT];
    return &story->now;
}

static void comes(struct open_states *s, struct early_event early) {
    struct thread_story *story = vec_slot(&s->threads, early.event.thread);
    early.event.outgoing = 0;
    early.event.subtype = STATE_RUNNABLE;
    next_turn(s, story)->steps[COMES] = early;
}

static bool is_running_on(const struct turn *turn, uint32_t track) {
    return is_running(turn) && event_at(turn, COMES)->track == track;
}

// At one time, the switch onto the next CPU may be read before that off the last.
static void leaves(struct open_states *s, uint32_t thread, struct early_event early) {
    struct thread_story *story = vec_slot(&s->threads, thread);
    struct turn *turn = &story->now;
    if (is_running_on(&story->before, early.event.track) && is_running(turn) &&
        event_at(turn, COMES)->ts == early.event.ts)
        turn = &story->before;
    else if (!is_running_on(turn, early.event.track))
        turn = next_turn(s, story);
    early.event.thread = early.event.priority = 0;
    early.event.outgoing = thread;
    s->cpus.at[early.event.track].leaving = turn->steps[LEAVES] = early;
    if (subtract_clamped(early.event.ts, event_at(turn, WAKES_EARLY)->ts) > LONGEST_EARLY_WAKEUP_NS)
        turn->steps[WAKES_EARLY].place = 0;
}

// Its stack may be from a later stay, since samples come in any order.
static void vanishes(struct thread_story *story, int64_t ts) {
    story->before = story->now = (struct turn){0};
    if (story->stack.ts <= ts)
        story->stack = (struct event){0};
}

static void add_switch(struct open_states *s, struct cpu_story *cpu, struct early_event early) {
    const struct event *change = &early.event;
    bool ends_stay = cpu->running && switch_ends_stay(s->catalog, change, cpu->running);
    if (cpu->running && !ends_stay &&
        is_running_on(&s->threads.at[cpu->running].now, change->track))
        vanishes(&s->threads.at[cpu->running], change->ts);
    if (change->outgoing)
        leaves(s, ends_stay ? cpu->running : change->outgoing, early);
    if (change->thread)
        comes(s, early);
    cpu->running = change->thread;
}

static void add_wakeup(struct open_states *s, struct turn *turn, struct early_event early) {
    bool is_completion = early.event.subtype & WAKEUP_IS_COMPLETION;
    if (has_named_object(turn) || state_is_runnable(left_as(s->catalog, turn)))
        turn->steps[NAMES_OBJECT].place = 0;
    if (is_running(turn)) {
        turn->steps[WAKES_EARLY] = is_completion ? (struct early_event){0} : early;
    } else if (has(turn, LEAVES) && !is_completion &&
               event_at(turn, LEAVES)->ts == early.event.ts) {
        turn->steps[WAKES_EARLY] = early; // the tie may go either way
    } else if (!has(turn, WAKES) && !state_is_runnable(left_as(s->catalog, turn))) {
        turn->steps[WAKES] = early;
    }
}

static void add_wait(struct open_states *s, struct thread_story *story, struct early_event early) {
    struct turn *turn = &story->now;
    enum thread_state forced = state_forced_by(s->catalog, &early.event),
                      left = left_as(s->catalog, turn);
    bool still_waits = has(turn, LEAVES) && !has(turn, WAKES);
    if (forced) {
        if (!is_running(turn) && !(still_waits && (left == forced || state_has_exited(left))))
            next_turn(s, story)->steps[LEAVES] = early;
    } else if (still_waits && !state_is_runnable(left)) {
        turn->steps[HAS_REASON] = early;
    } else if (early.event.subtype == WAIT_ON_OBJECT) {
        turn->steps[NAMES_OBJECT] = early;
    }
}

static uint64_t *known_from(struct open_states *s, const struct event *event) {
    uint32_t source = scheduling_source(s->catalog, event);
    return vec_slot(&s->known_from, source);
}

void open_states_add(struct open_states *s, struct early_event early) {
    const struct event *event = &early.event;
    if (event->kind == EVENT_WAIT) {
        if (event->thread)
            add_wait(s, vec_slot(&s->threads, event->thread), early);
        return;
    }
    struct cpu_story *cpu = vec_slot(&s->cpus, event->track);
    if (cpu->is_in_gap)
        *known_from(s, event) = early.place;
    cpu->is_in_gap = event->kind == EVENT_SWITCH && switch_is_cut(event);
    if (event->kind == EVENT_SWITCH)
        add_switch(s, cpu, early);
    else if (event->thread && !(event->flags & EVENT_TIMELESS))
        add_wakeup(s, &vec_slot(&s->threads, event->thread)->now, early);
}

void open_states_add_stack(struct open_states *s, const struct event *sample) {
    struct thread_story *story = vec_slot(&s->threads, sample->thread);
    if (!sample_is_at_switch(&s->sample_kinds, s->catalog, sample) ||
        (story->stack.thread && story->stack.ts > sample->ts))
        return;
    story->stack = *sample;
    story->stack.details_size = 0;
    story->stack_period = event_period(sample);
}

// Choosing.

static bool is_known(struct open_states *s, const struct early_event *early) {
    return early->place && early->place >= *known_from(s, &early->event);
}

// Whether a wakeup during its stay decides the state in which it left.
static bool is_undone(const struct open_states *s, const struct turn *turn) {
    return has(turn, WAKES_EARLY) && state_is_blocked(left_as(s->catalog, turn)) &&
           (!has(turn, WAKES) || event_at(turn, WAKES)->subtype & WAKEUP_IS_COMPLETION);
}

// The first step that the thread's state rests on, or STEPS if it has none to keep.
static enum step first_needed(struct open_states *s, const struct turn *turn) {
    if (is_running(turn))
        return COMES;
    if (has(turn, WAKES) && !is_undone(s, turn))
        return is_known(s, &turn->steps[WAKES]) ? WAKES : STEPS;
    if (!is_known(s, &turn->steps[LEAVES]) || state_has_exited(left_as(s->catalog, turn)))
        return STEPS;
    return is_undone(s, turn) ? COMES : NAMES_OBJECT;
}

static void add_steps(early_events *needed, const struct turn *turn, enum step first) {
    for (enum step step = first; step < STEPS; step++)
        if (has(turn, step) && (step != WAKES_EARLY || first == COMES ||
                                turn->steps[step].place > turn->steps[LEAVES].place))
            *vec_add(needed) = turn->steps[step];
}

// After a switch that only a CPU needs, either all of the thread's events follow, or the next takes
// it off a CPU again. That leaves the state between unfinished, where any other would make it too
// long.
static bool can_follow(const struct thread_story *story, const struct turn *turn, enum step first) {
    uint64_t left = turn->steps[LEAVES].place, named = story->now.steps[NAMES_OBJECT].place;
    bool is_wait_between = story->last_on_cpu < named && named < left;
    return story->last_on_cpu == left || (first != COMES && !is_wait_between && has(turn, LEAVES) &&
                                          event_at(turn, LEAVES)->kind == EVENT_SWITCH);
}

static void add_story(struct open_states *s, struct thread_story *story, early_events *needed) {
    enum step first = first_needed(s, &story->now);
    enum step first_before = is_undone(s, &story->before) ? COMES : LEAVES;
    if (story->last_on_cpu && can_follow(story, &story->now, first)) {
        first = MIN(first, LEAVES);
    } else if (story->last_on_cpu && can_follow(story, &story->before, first_before)) {
        add_steps(needed, &story->before, first_before);
        first = COMES;
    } else {
        story->last_on_cpu = 0;
    }
    add_steps(needed, &story->now, first);
    if (has_named_object(&story->now))
        *vec_add(needed) = story->now.steps[NAMES_OBJECT];
}

// One that is later than the thread's leaving is of a stay whose start was lost.
static bool needs_stack(const struct thread_story *story, enum step first) {
    const struct turn *turn = &story->now, *before = &story->before;
    int64_t ts = story->stack.ts;
    if (!story->stack.thread || (has(turn, COMES) && ts < event_at(turn, COMES)->ts) ||
        (has(before, LEAVES) && ts <= event_at(before, LEAVES)->ts))
        return false;
    return first <= LEAVES || !has(turn, LEAVES) || ts > event_at(turn, LEAVES)->ts;
}

static void add_stack(const struct thread_story *story, struct batch *out) {
    batch_copy(out, &story->stack);
    if (story->stack_period)
        batch_add_word(out, FIELD_PERIOD, story->stack_period);
}

static int compare_places(const void *a_, const void *b_, void *unused) {
    (void)unused;
    const struct early_event *a = a_, *b = b_;
    return COMPARE(a->place, b->place);
}

// Puts them in order, and joins the halves of each switch.
static void join_events(early_events *events) {
    vec_sort(events, compare_places, NULL);
    size_t count = 0;
    vec_each (early, events) {
        struct early_event *last = count ? &events->at[count - 1] : NULL;
        if (!last || last->place != early->place) {
            events->at[count++] = *early;
        } else if (early->event.kind == EVENT_SWITCH && early->event.thread) {
            last->event.thread = early->event.thread;
            last->event.priority = early->event.priority;
        } else if (early->event.kind == EVENT_SWITCH) {
            last->event.outgoing = early->event.outgoing;
            last->event.subtype = early->event.subtype;
        }
    }
    events->count = count;
}

void open_states_collect(struct open_states *s, early_events *needed, struct batch *out) {
    vec_each (cpu, &s->cpus) {
        if (!is_known(s, &cpu->leaving))
            continue;
        uint64_t *first = &s->threads.at[cpu->leaving.event.outgoing].last_on_cpu;
        *first = MIN(*first ?: UINT64_MAX, cpu->leaving.place);
    }
    vec_each (story, &s->threads) {
        add_story(s, story, needed);
        if (needs_stack(story, first_needed(s, &story->now)))
            add_stack(story, out);
    }
    vec_each (cpu, &s->cpus)
        if (is_known(s, &cpu->leaving) && s->threads.at[cpu->leaving.event.outgoing].last_on_cpu)
            *vec_add(needed) = cpu->leaving;
    join_events(needed);
}

static void mark_event(struct marks *marks, struct event event) {
    mark_events(marks, &(struct batch){{&event, 1}}, 0);
}

// A thread that has exited needs no story, unless a CPU's last switch is its.
void open_states_mark(struct open_states *s, struct marks *marks) {
    vec_each (cpu, &s->cpus) {
        mark_event(marks, cpu->leaving.event);
        mark_thread(marks, cpu->running);
        if (cpu->running || cpu->is_in_gap)
            mark_track(marks, cpu - s->cpus.at);
    }
    vec_each (story, &s->threads) {
        if (state_has_exited(left_as(s->catalog, &story->now)) && !has(&story->now, WAKES) &&
            !marks->threads[story - s->threads.at])
            *story = (struct thread_story){0};
        for (enum step step = 0; step < STEPS; step++) {
            mark_event(marks, *event_at(&story->before, step));
            mark_event(marks, *event_at(&story->now, step));
        }
        mark_event(marks, story->stack);
    }
    vec_deinit(&s->sample_kinds);
}

void open_states_deinit(struct open_states *s) {
    vec_deinit(&s->threads);
    vec_deinit(&s->cpus);
    vec_deinit(&s->known_from);
    vec_deinit(&s->sample_kinds);
}
