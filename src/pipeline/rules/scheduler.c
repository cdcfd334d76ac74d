#include "pipeline/rules/scheduler.h"

#include "model/gaps.h"
#include "model/linux_state.h"

enum { STATE_TO_SETTLE = STATE_RUNNING };

// What came next for a thread that left its CPU for no known reason.
enum sequel { NOTHING_KNOWN, WAS_BLOCKED, RAN_AGAIN };

struct task {
    int32_t priority;
    uint32_t cpu_track;     // while it runs
    enum thread_state wait; // in which it is about to leave the CPU
    uint32_t gaps;          // before that was said
    bool has_reason;
    size_t sequel; // one more than its place, while it is open
};

// What a trace would have shown of a thread that blocked.
struct evidence {
    bool has_wakeups, has_waits;
    bool has_users_waits; // the built-in rules know of only some ways to block
    bool misses_waits;
};

// Linux's numbers, as a source has them.
struct dialect {
    bool is_known, has_old_letters;
    enum { OLD_STATES, REPORTED_STATES, TASK_STATES } states;
    int32_t priority_offset;
};

// Dialects.

static int64_t number_in_facts(const struct catalog *catalog, uint32_t source, const char *key) {
    vec_each (fact, &catalog->facts)
        if (fact->source == source && text_is(catalog_text(catalog, fact->key), key))
            return strtoll(catalog_text(catalog, fact->value).at, NULL, 10);
    return 0;
}

// LTTng followed the kernel's change of 4.14 only in 2.9.15, 2.10.12 and 2.11.
static bool lttng_has_task_states(const struct catalog *catalog, uint32_t source) {
    int64_t minor = number_in_facts(catalog, source, "tracer_minor"),
            patch = number_in_facts(catalog, source, "tracer_patchlevel");
    return number_in_facts(catalog, source, "tracer_major") == 2 &&
           (minor < 9 || (minor == 9 && patch < 15) || (minor == 10 && patch < 12));
}

static NOINLINE struct dialect find_dialect(const struct catalog *catalog, uint32_t id) {
    enum { MAX_RT_PRIO = 100 }; // which LTTng takes off
    const struct source *source = &catalog->sources.at[id];
    bool is_lttng = text_is(catalog_text(catalog, source->tracer), "lttng-modules");
    struct dialect dialect = {true, false, REPORTED_STATES, is_lttng ? MAX_RT_PRIO : 0};
    if (source->kernel && !has_modern_states(catalog_text(catalog, source->kernel).at))
        dialect.states = OLD_STATES;
    else if (is_lttng && lttng_has_task_states(catalog, id))
        dialect.states = TASK_STATES;
    return dialect;
}

static struct dialect *dialect_of(struct scheduler *s, const struct event *raw) {
    uint32_t source = owners_source(s->owners, raw);
    struct dialect *dialect = vec_slot(&s->dialects, source);
    if (unlikely(!dialect->is_known))
        *dialect = find_dialect(s->catalog, source);
    return dialect;
}

// Threads and CPUs.

static struct task *task_of(struct scheduler *s, uint32_t thread) {
    return vec_slot(&s->tasks, thread);
}

static struct evidence *evidence_for(struct scheduler *s, const struct event *made) {
    return vec_slot(&s->evidence, s->catalog->tracks.at[made->track].source);
}

// The tid 0 is the idle thread, which is none.
static uint32_t subject_of(struct scheduler *s, const binding *attributes,
                           const struct event *raw) {
    int64_t tid = 0;
    value_integer(s->values, &attributes[ATTR_TID], &tid);
    return tid ? owners_living_thread(s->owners, attributes, raw, tid) : 0;
}

static uint32_t cpu_track(struct scheduler *s, const struct event *raw, int32_t cpu) {
    return registry_cpu_track(owners_registry(s->owners, owners_source(s->owners, raw)), cpu);
}

static struct event start_made(struct scheduler *s, enum event_kind kind, const struct event *raw,
                               uint32_t thread) {
    int32_t cpu = MAX(owners_cpu_number(s->owners, raw), 0);
    return (struct event){raw->ts, .kind = kind, .cpu = cpu, .track = cpu_track(s, raw, cpu),
                          .thread = thread};
}

static void take_priority(struct scheduler *s, const struct plan *plan, const struct event *raw,
                          uint32_t thread) {
    int64_t priority;
    if (thread && value_integer(s->values, &plan->own[ATTR_PRIORITY], &priority))
        task_of(s, thread)->priority =
            (int32_t)add_clamped(priority, dialect_of(s, raw)->priority_offset);
}

void scheduler_describe_thread(struct scheduler *s, const struct plan *plan,
                               const struct event *raw) {
    if (plan->kind == RULE_NEW_THREAD)
        owners_new_thread(s->owners, plan->subject, raw);
    take_priority(s, plan, raw, owners_named_thread(s->owners, plan->subject, raw));
}

// False if no switch has waited for it, or if a loss lies between.
static bool tell_sequel(struct scheduler *s, struct task *task, enum sequel sequel) {
    bool is_open = task->sequel > s->sequels_lost;
    if (is_open && task->sequel > s->forgotten)
        s->sequels.at[task->sequel - s->forgotten - 1] = sequel;
    task->sequel = 0;
    return is_open;
}

// Whether the switch that waits for it has gone on already.
static bool is_sequel_overdue(const struct scheduler *s, const struct task *task) {
    return task->sequel > s->sequels_lost && task->sequel <= s->forgotten;
}

static bool would_show_blocking(const struct evidence *evidence) {
    return evidence->has_wakeups || evidence->has_users_waits;
}

// Switches.

// Gives the state that the CPU had before.
static struct cpu_state put_on_cpu(struct scheduler *s, struct event *raw, uint32_t incoming) {
    owners_life(s->owners, incoming)->stage = incoming ? LIFE_BEGUN : LIFE_UNKNOWN;
    struct cpu_state *cpu = owners_switched_cpu(s->owners, raw), before = *cpu;
    cpu->running = incoming;
    cpu->is_known = true;
    return before;
}

void scheduler_follow_switch(struct scheduler *s, const struct plan *plan, struct event *raw) {
    put_on_cpu(s, raw, subject_of(s, plan->subject, raw));
}

static uint32_t outgoing_thread(struct scheduler *s, const struct plan *plan,
                                const struct event *raw, uint32_t running) {
    int64_t tid;
    if (!value_integer(s->values, &plan->own[ATTR_PREV_TID], &tid) ||
        tid == s->catalog->threads.at[running].tid)
        return running;
    return tid ? owners_thread(s->owners, raw, NO_PID, tid) : 0;
}

static enum thread_state users_state(struct scheduler *s, const struct plan *plan) {
    const struct detail *value = value_of(s->values, &plan->own[ATTR_STATE]);
    enum value_type type = s->catalog->fields.at[value->field].type;
    struct text text = value_text(s->values, &plan->own[ATTR_STATE]);
    vec_each (name, &plan->rule->states)
        if (name->is_number && type >= TYPE_INT && type <= TYPE_BOOL
                ? name->number == value->data->natural
                : text_is(text, name->text))
            return name->state;
    return STATE_UNKNOWN;
}

// Before libtraceevent 1.8, trace-cmd prints a later kernel's X, Z, P and I as Z, X, x and W. No
// kernel has a lone W, so that gives it away.
static enum thread_state lettered_state(struct dialect *dialect, struct text letters) {
    enum thread_state state = linux_state_named(letters);
    dialect->has_old_letters |= text_is(letters, "W");
    if (!dialect->has_old_letters)
        return state;
    return state == STATE_DEAD      ? STATE_ZOMBIE
           : state == STATE_ZOMBIE  ? STATE_DEAD
           : state == STATE_EXITING ? STATE_PARKED
                                    : state;
}

static enum thread_state stated_state(struct scheduler *s, const struct plan *plan,
                                      const struct event *raw) {
    const struct detail *value = value_of(s->values, &plan->own[ATTR_STATE]);
    if (!value)
        return STATE_UNKNOWN;
    if (plan->rule->states.count)
        return users_state(s, plan);
    if (s->catalog->fields.at[value->field].type == TYPE_STRING)
        return lettered_state(dialect_of(s, raw), detail_text(value));
    const struct dialect *dialect = dialect_of(s, raw);
    return dialect->states == TASK_STATES
               ? linux_task_state_of(value->data->natural)
               : linux_state_of(value->data->natural, dialect->states == REPORTED_STATES);
}

// As `weft convert` writes it, after all that can be inferred has been.
static bool states_no_state(struct scheduler *s, const struct plan *plan) {
    const struct detail *value = value_of(s->values, &plan->own[ATTR_STATE]);
    return value && !plan->rule->states.count && value->size == sizeof *value->data &&
           value->data->natural == UNKNOWN_PREV_STATE;
}

// `was_watched` says that the trace has all of its stay, and so any wait.
static void leave(struct scheduler *s, struct event *change, bool was_watched) {
    struct task *task = task_of(s, change->outgoing);
    if (task->cpu_track == change->track)
        task->cpu_track = 0;
    if (change->subtype == STATE_UNKNOWN && task->gaps == s->gaps)
        change->subtype = task->wait;
    if (state_has_exited(change->subtype))
        owners_see_exit(s->owners, change->outgoing);
    if (!state_is_runnable(change->subtype))
        task->wait = task->has_reason = 0;
    if (change->subtype != STATE_UNKNOWN || !was_watched)
        return;
    change->subtype = STATE_TO_SETTLE;
    *vec_add(&s->sequels) = NOTHING_KNOWN;
    task->sequel = s->forgotten + s->sequels.count;
}

void scheduler_switch(struct scheduler *s, const struct plan *plan, struct event raw,
                      struct batch *out) {
    uint32_t incoming = subject_of(s, plan->subject, &raw);
    uint32_t running = put_on_cpu(s, &raw, incoming).running;
    struct event change = start_made(s, EVENT_SWITCH, &raw, incoming);
    change.outgoing = outgoing_thread(s, plan, &raw, running);
    // It was idle, and stays so. Only `weft convert` names the idle thread twice, for a cut.
    if (switch_is_cut(&change) && !running && !value_of(s->values, &plan->own[ATTR_PREV_TID]))
        return;
    change.subtype = stated_state(s, plan, &raw);
    bool stays_unknown = change.subtype == STATE_UNKNOWN && states_no_state(s, plan);
    if (stays_unknown)
        task_of(s, change.outgoing)->wait = STATE_UNKNOWN;
    if (change.outgoing)
        leave(s, &change, change.outgoing == running && !stays_unknown);
    if (incoming) {
        take_priority(s, plan, &raw, incoming);
        struct task *task = task_of(s, incoming);
        if (is_sequel_overdue(s, task) && would_show_blocking(evidence_for(s, &change)))
            change.flags |= SWITCH_AMENDS_SWITCH;
        tell_sequel(s, task, RAN_AGAIN);
        task->cpu_track = change.track;
        change.priority = task->priority;
    }
    batch_borrow(out, &change);
}

void scheduler_gap(struct scheduler *s, const struct event *raw, struct batch *out) {
    struct host *host = owners_host(s->owners, owners_source(s->owners, raw));
    vec_each (cpu, &host->cpus) {
        if (!cpu->needs_cut)
            continue;
        int32_t number = (int32_t)(cpu - host->cpus.at) + NO_CPU;
        batch_cut_stay(out, cpu_track(s, raw, number), number, raw->ts);
        cpu->needs_cut = false;
        s->sequels_lost = s->forgotten + s->sequels.count;
        s->gaps++;
    }
}

// Wakeups.

static bool is_in_interrupt(struct scheduler *s, const struct effect *effect,
                            const struct event *raw) {
    const struct cpu_state *cpu = owners_cpu(s->owners, raw);
    int64_t value;
    if (cpu->handlers.depth || raw->subtype & RAW_IN_INTERRUPT)
        return true;
    if (value_integer(s->values, &effect->bound[ATTR_IN_INTERRUPT], &value))
        return value;
    if (value_integer(s->values, &effect->bound[ATTR_FLAGS], &value))
        return linux_flags_show_interrupt(value);
    // An idle CPU runs nothing else.
    return raw->thread ? s->catalog->threads.at[raw->thread].tid == 0 : cpu->is_known;
}

void scheduler_wake(struct scheduler *s, const struct effect *effect, const struct event *raw,
                    struct batch *out) {
    uint32_t thread = subject_of(s, effect->bound, raw);
    if (!thread)
        return;
    struct event wakeup = start_made(s, EVENT_WAKEUP, raw, thread);
    const struct event_class *class = &s->catalog->classes.at[raw->class];
    wakeup.class = catalog_class(s->catalog, (struct event_class){class->name, class->category});
    wakeup.waker = s->catalog->threads.at[raw->thread].tid ? raw->thread : 0;
    wakeup.subtype = (is_in_interrupt(s, effect, raw) ? WAKEUP_IN_INTERRUPT : 0) |
                     (effect->rule->is_completion ? WAKEUP_IS_COMPLETION : 0);
    struct task *task = task_of(s, thread);
    if (is_sequel_overdue(s, task))
        wakeup.subtype |= WAKEUP_AMENDS_SWITCH;
    batch_borrow(out, &wakeup);

    struct evidence *evidence = evidence_for(s, &wakeup);
    task->wait = task->has_reason = 0;
    evidence->has_wakeups = true;
    evidence->misses_waits |= tell_sequel(s, task, WAS_BLOCKED);
}

// Waits.

// It did not block after all, so its reason is taken back by one with no name.
static void end_wait(struct scheduler *s, const struct event *raw, uint32_t thread,
                     struct batch *out) {
    struct task *task = task_of(s, thread);
    if (task->has_reason) {
        struct event none = start_made(s, EVENT_WAIT, raw, thread);
        batch_borrow(out, &none);
    }
    task->wait = task->has_reason = 0;
}

// For a thread that is off the CPU. Gives the name of its wait.
static uint32_t stop_other(struct scheduler *s, struct task *task, enum thread_state state,
                           uint32_t name) {
    if (state != STATE_STOPPED && state != STATE_DEAD) {
        tell_sequel(s, task, WAS_BLOCKED);
        return name;
    }
    tell_sequel(s, task, NOTHING_KNOWN);
    return catalog_intern(s->catalog,
                          text_of(state == STATE_DEAD ? WAIT_AS_DELETED : WAIT_AS_SUSPENDED));
}

void scheduler_wait(struct scheduler *s, const struct effect *effect, const struct event *raw,
                    struct batch *out) {
    bool has_subject = effect->bound[ATTR_TID].count;
    if (!has_subject && owners_cpu(s->owners, raw)->handlers.depth)
        return;
    uint32_t thread = has_subject ? subject_of(s, effect->bound, raw) : raw->thread;
    if (!thread)
        return;
    if (effect->is_end)
        return end_wait(s, raw, thread, out);

    struct event wait = start_made(s, EVENT_WAIT, raw, thread);
    uint32_t name = value_string(s->values, &effect->bound[ATTR_NAME]);
    struct task *task = task_of(s, thread);
    int64_t is_for_io;
    if (value_integer(s->values, &effect->bound[ATTR_IO_WAIT], &is_for_io)) {
        wait.subtype = is_for_io ? WAIT_FOR_IO : WAIT_IN_FUNCTION;
    } else if (thread == raw->thread || task->cpu_track) {
        task->wait = effect->rule->state ?: STATE_ASLEEP;
        task->gaps = s->gaps;
        task->has_reason |= name != 0;
    } else {
        name = stop_other(s, task, effect->rule->state, name);
        if (state_has_exited(effect->rule->state))
            owners_see_exit(s->owners, thread);
    }
    if (name || effect->bound[ATTR_NAME].count)
        batch_borrow(out, &wait)->class = catalog_class(s->catalog, (struct event_class){name});
    struct evidence *evidence = evidence_for(s, &wait);
    evidence->has_waits = true;
    evidence->has_users_waits |= effect->rule->place && !state_has_exited(effect->rule->state);
}

// The second look.

// Only a whole trace shows that no thread blocks without a wait.
static enum thread_state settled_state(enum sequel sequel, const struct evidence *evidence,
                                       bool is_whole) {
    if (sequel == WAS_BLOCKED)
        return STATE_ASLEEP;
    bool would_show = would_show_blocking(evidence);
    if (sequel == NOTHING_KNOWN)
        would_show &= is_whole && evidence->has_waits && !evidence->misses_waits;
    return would_show ? STATE_PREEMPTED : STATE_UNKNOWN;
}

static void settle(struct scheduler *s, struct batch *batch, bool is_whole) {
    if (s->settled == s->sequels.count)
        return;
    vec_each (event, &batch->events)
        if (event->kind == EVENT_SWITCH && event->subtype == STATE_TO_SETTLE)
            event->subtype =
                settled_state(s->sequels.at[s->settled++], evidence_for(s, event), is_whole);
}

void scheduler_settle(struct scheduler *s, struct batch *batch) {
    settle(s, batch, true);
}

void scheduler_settle_now(struct scheduler *s, struct batch *batch) {
    settle(s, batch, false);
    s->forgotten += s->sequels.count;
    s->settled = s->sequels.count = 0;
}

void scheduler_forget(struct scheduler *s, const struct marks *marks) {
    vec_each (task, &s->tasks)
        if (!marks->threads[task - s->tasks.at])
            *task = (struct task){0};
}

void scheduler_deinit(struct scheduler *s) {
    vec_deinit(&s->tasks);
    vec_deinit(&s->dialects);
    vec_deinit(&s->evidence);
    vec_deinit(&s->sequels);
}
