// Switches and wakeups, where the rules could not make them of the tracepoints alone.
//
// As a thread leaves its CPU, the kernel writes sched_switch, with the thread's state; then a
// switch record for that thread; and then one for the next. If a file has those records, they are
// its switches, and the tracepoint only adds what they lack.
//
// A recording of some tasks has only what is written while they run, and their wakeups. So its
// tracepoints also name strangers, of whom it will never hear again. Those are left out.
#include "formats/ftrace/event_format.h"
#include "formats/perf/decoder.h"
#include "model/gaps.h"
#include "model/linux_state.h"

static const struct perf_field COMMON_FLAGS = {COMMON_FLAGS_AT, 1}, COMMON_PID = {COMMON_PID_AT, 4};
enum { IN_HARD_INTERRUPT = LINUX_FLAG_HARDIRQ | LINUX_FLAG_NMI };
enum { NET_RX_SOFTIRQ = 3 };
enum { LONGEST_ECHO_NS = 50 * 1000 };

// The indexes of an attr's `fields`.
enum { SUBJECT_PID, SUBJECT_PRIORITY, PREV_STATE, PREV_PRIORITY, VECTOR = 0 };

static const struct {
    const char *name, *fields[PERF_ROLE_FIELDS];
} ROLES[PERF_ROLES] = {
    [PERF_ROLE_SWITCH] = {"sched:sched_switch",
                          {"next_pid", "next_prio", "prev_state", "prev_prio"}},
    [PERF_ROLE_WAKING] = {"sched:sched_waking", {"pid", "prio"}},
    [PERF_ROLE_WAKEUP] = {"sched:sched_wakeup", {"pid", "prio"}},
    [PERF_ROLE_WAKEUP_NEW] = {"sched:sched_wakeup_new", {"pid", "prio"}},
    [PERF_ROLE_SOFTIRQ_RAISE] = {"irq:softirq_raise", {"vec"}},
    [PERF_ROLE_SOFTIRQ_ENTRY] = {"irq:softirq_entry", {"vec"}},
};

struct perf_cpu {
    uint32_t track;
    int32_t number;
    uint32_t running; // a task's number
    // In a recording of whole CPUs, the half of a switch that waits for the other.
    struct leaving {
        int64_t ts;
        uint32_t thread;
        enum thread_state state;
    } leaving;
    // The threads that asked for the next run of the network's softirq, and for the one in hand.
    uint32_t next_sender, sender;
};

// A record or a tracepoint, with where it came from.
struct occasion {
    struct perf_decoder *d;
    const struct perf_attr *attr;
    const struct perf_sample *sample;
    int64_t ts;
    struct batch *out;
};

// Tasks.

static uint32_t number_of(const struct perf_decoder *d, const struct perf_task *task) {
    return task ? task - d->tasks.at + 1 : 0;
}

static struct perf_task *task_numbered(struct perf_decoder *d, uint64_t number) {
    return number ? &d->tasks.at[number - 1] : NULL;
}

static uint32_t thread_of(const struct perf_task *task) {
    return task ? task->thread : 0;
}

// NULL for the idle task, for one that has lost its ids on its way out, and for a stranger. One
// that has exited can still wake those that wait for that.
static struct perf_task *current_task(const struct occasion *o) {
    if (o->sample->tid <= 0)
        return NULL;
    if (!o->d->is_of_tasks)
        return perf_task(o->d, o->sample->pid, o->sample->tid);
    struct perf_task *task =
        task_numbered(o->d, map_get(&o->d->task_by_ids, o->sample->pid, o->sample->tid));
    return task && task->is_recorded ? task : NULL;
}

// Tracepoints have the tids of the outermost pid namespace, which need not be the recorder's.
static void learn_kernel_tid(struct perf_decoder *d, struct perf_task *task, int32_t kernel_tid) {
    if (task->kernel_tid == kernel_tid)
        return;
    task->kernel_tid = kernel_tid;
    map_put(&d->scheduling.task_by_kernel_tid, kernel_tid, 0, number_of(d, task));
}

static struct perf_task *recorded_task(struct perf_decoder *d, int32_t kernel_tid) {
    struct perf_task *task =
        task_numbered(d, map_get(&d->scheduling.task_by_kernel_tid, kernel_tid, 0));
    if (!task || task->kernel_tid != kernel_tid || task->has_exited)
        task = d->scheduling.is_in_namespace
                   ? NULL
                   : task_numbered(d, map_get(&d->recorded_by_tid, kernel_tid, 0));
    return task && !task->has_exited ? task : NULL;
}

// CPUs.

static struct perf_cpu *numbered_cpu(struct perf_decoder *d, int32_t number) {
    struct perf_cpu *cpu = vec_slot(&d->scheduling.cpus, (size_t)number);
    if (unlikely(!cpu->track))
        *cpu = (struct perf_cpu){registry_cpu_track(d->request.registry, number), number};
    return cpu;
}

// perf leaves out the CPU unless it is asked for. Threads that run at once still need a track each.
static struct perf_cpu *unnumbered_cpu(struct perf_decoder *d, uint32_t task) {
    struct perf_cpu *idle = NULL;
    vec_each (cpu, &d->scheduling.unnumbered_cpus) {
        if (cpu->running == task)
            return cpu;
        idle = idle ?: cpu->running ? NULL : cpu;
    }
    if (idle)
        return idle;
    uint32_t name = catalog_intern(d->catalog, text_of("Unknown CPU"));
    uint32_t track = registry_track(d->request.registry, TRACK_CPU, name, 0,
                                    d->scheduling.unnumbered_cpus.count);
    *vec_add(&d->scheduling.unnumbered_cpus) = (struct perf_cpu){track, NO_CPU};
    return vec_last(&d->scheduling.unnumbered_cpus);
}

static struct perf_cpu *cpu_of(const struct occasion *o, const struct perf_task *task) {
    return o->sample->cpu == NO_CPU || o->d->switches_lack_cpus
               ? unnumbered_cpu(o->d, number_of(o->d, task))
               : numbered_cpu(o->d, o->sample->cpu);
}

// Switches.

// It has the half that waits, if any, and that one's time.
static struct event *add_switch(struct perf_cpu *cpu, int64_t ts, struct batch *out) {
    struct event *change = batch_start(out, EVENT_SWITCH, ts);
    change->cpu = cpu->number;
    change->track = cpu->track;
    if (cpu->leaving.thread) {
        change->ts = cpu->leaving.ts;
        change->outgoing = cpu->leaving.thread;
        change->subtype = cpu->leaving.state;
    }
    cpu->leaving.thread = 0;
    return change;
}

static void flush(struct perf_cpu *cpu, struct batch *out) {
    if (cpu->leaving.thread)
        add_switch(cpu, cpu->leaving.ts, out);
}

// It is the caller's to flush.
static void leave(const struct occasion *o, struct perf_cpu *cpu, struct perf_task *task,
                  enum thread_state state) {
    flush(cpu, o->out);
    cpu->leaving = (struct leaving){o->ts, task->thread, state};
    cpu->running = 0;
    task->next_state = STATE_UNKNOWN;
    task->woken_at = 0;
}

static void enter(const struct occasion *o, struct perf_cpu *cpu, struct perf_task *task) {
    if (!task || cpu->running == number_of(o->d, task))
        return flush(cpu, o->out);
    struct event *change = add_switch(cpu, o->ts, o->out);
    change->thread = task->thread;
    change->priority = task->priority;
    cpu->running = number_of(o->d, task);
    task->woken_at = 0;
}

static enum thread_state state_on_leaving(const struct perf_task *task, uint16_t misc) {
    if (task->next_state)
        return task->next_state;
    if (misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT)
        return STATE_RUNNABLE;
    return task->has_exited ? STATE_DEAD : STATE_ASLEEP;
}

void perf_take_switch(struct perf_decoder *d, const struct perf_record *record,
                      const struct perf_sample *origin, int64_t ts, struct batch *out) {
    const struct occasion o = {d, NULL, origin, ts, out};
    bool is_of_cpu = record->type == PERF_RECORD_SWITCH_CPU_WIDE;
    d->is_of_tasks = !is_of_cpu;
    struct perf_task *task =
        origin->tid > 0 ? perf_recorded_task(d, origin->pid, origin->tid) : NULL;
    struct perf_cpu *cpu = cpu_of(&o, task);
    if (!(record->misc & PERF_RECORD_MISC_SWITCH_OUT))
        return enter(&o, cpu, task);
    if (origin->tid < 0)
        task = task_numbered(d, cpu->running);
    if (task)
        leave(&o, cpu, task, state_on_leaving(task, record->misc));
    if (!is_of_cpu)
        flush(cpu, out);
}

void perf_take_state(struct perf_decoder *d, const struct perf_sample *origin,
                     enum thread_state state, int64_t ts, struct batch *out) {
    const struct occasion o = {d, NULL, origin, ts, out};
    struct perf_task *task = perf_recorded_task(d, origin->pid, origin->tid);
    struct perf_cpu *cpu = cpu_of(&o, task);
    if (state == STATE_RUNNING)
        return enter(&o, cpu, task);
    leave(&o, cpu, task, state);
    flush(cpu, out);
}

void perf_see_running(struct perf_decoder *d, const struct perf_sample *origin, int64_t ts,
                      struct batch *out) {
    const struct occasion o = {d, NULL, origin, ts, out};
    struct perf_task *task = d->has_switch_records && d->is_of_tasks ? current_task(&o) : NULL;
    if (!task || task->has_exited || (origin->cpu == NO_CPU && !d->switches_lack_cpus))
        return;
    struct perf_cpu *cpu = cpu_of(&o, task);
    struct perf_task *before = task_numbered(d, cpu->running);
    if (before && before != task && before->process == task->process) // exec has changed its tid
        leave(&o, cpu, before, STATE_DEAD);
    enter(&o, cpu, task);
}

void perf_see_exit(struct perf_decoder *d, struct perf_task *task, int64_t ts, struct batch *out) {
    struct perf_scheduling *s = &d->scheduling;
    if (!d->is_of_tasks) // otherwise its last switch is still to come
        return;
    const struct occasion o = {d, .ts = ts, .out = out};
    for (size_t i = 0; i < s->cpus.count + s->unnumbered_cpus.count; i++) {
        struct perf_cpu *cpu =
            i < s->cpus.count ? &s->cpus.at[i] : &s->unnumbered_cpus.at[i - s->cpus.count];
        if (cpu->running == number_of(d, task)) {
            leave(&o, cpu, task, STATE_DEAD);
            flush(cpu, out);
        }
    }
}

void perf_mark_cpus(struct perf_decoder *d, int64_t ts, struct batch *out) {
    bool is_any_left = false;
    vec_each (task, &d->tasks)
        is_any_left |= task->is_recorded && !task->has_exited;
    vec_each (cpu, &d->scheduling.cpus)
        if (is_any_left && cpu->track)
            batch_mark_cpu(out, cpu->track, cpu->number, ts);
}

// Losses.

static void cut(struct perf_cpu *cpu, int64_t ts, struct batch *out) {
    if (!cpu->track)
        return;
    flush(cpu, out);
    batch_cut_stay(out, cpu->track, cpu->number, ts);
    *cpu = (struct perf_cpu){cpu->track, cpu->number};
}

static bool makes_switches(const struct perf_decoder *d) {
    return d->has_switch_records || d->is_of_tasks;
}

void perf_cut_stays(struct perf_decoder *d, int32_t number, int64_t ts, struct batch *out) {
    struct perf_scheduling *s = &d->scheduling;
    if (!makes_switches(d))
        return;
    vec_each (cpu, &s->cpus)
        if (number == NO_CPU || number == cpu->number)
            cut(cpu, ts, out);
    vec_each (cpu, &s->unnumbered_cpus)
        cut(cpu, ts, out);
    vec_each (task, &d->tasks)
        task->next_state = STATE_UNKNOWN;
}

// Tracepoints.

static int64_t value_of(const struct occasion *o, struct perf_field field) {
    struct text raw = o->sample->raw;
    return field.offset + field.size > raw.size || field.size == 0
               ? 0
               : (int64_t)load_unsigned(raw.at + field.offset, field.size, o->d->is_big_endian);
}

static int32_t field_of(const struct occasion *o, unsigned index) {
    return (int32_t)value_of(o, o->attr->fields[index]);
}

static bool has_modern_kernel(const struct perf_decoder *d) {
    uint32_t release = perf_source(d)->kernel;
    return !release || has_modern_states(catalog_text(d->catalog, release).at);
}

static void take_sched_switch(const struct occasion *o, struct perf_task *task) {
    struct perf_decoder *d = o->d;
    uint64_t bits = (uint32_t)field_of(o, PREV_STATE);
    enum thread_state state = linux_state_of(bits, is_timeless_state(bits) || has_modern_kernel(d));
    struct perf_cpu *cpu = cpu_of(o, task);
    struct perf_task *next = recorded_task(d, field_of(o, SUBJECT_PID));
    if (next)
        next->priority = field_of(o, SUBJECT_PRIORITY);
    task = task ?: o->sample->tid < 0 ? task_numbered(d, cpu->running) : NULL;
    if (!task)
        return;
    task->priority = field_of(o, PREV_PRIORITY);
    task->next_state = state;
    if (d->has_switch_records)
        return;
    leave(o, cpu, task, state);
    enter(o, cpu, next);
}

// A packet that is sent over loopback is received in a softirq, within the sender's system call.
// That softirq is the sender's own doing, and can be told from others by who raised it.
static void follow_softirq(const struct occasion *o, const struct perf_task *task, unsigned flags) {
    struct perf_cpu *cpu = numbered_cpu(o->d, o->sample->cpu);
    bool is_network = field_of(o, VECTOR) == NET_RX_SOFTIRQ;
    if (o->attr->role == PERF_ROLE_SOFTIRQ_ENTRY) {
        cpu->sender = is_network ? cpu->next_sender : 0;
        cpu->next_sender = is_network ? 0 : cpu->next_sender;
    } else if (is_network) {
        cpu->next_sender = flags & IN_HARD_INTERRUPT    ? 0
                           : flags & LINUX_FLAG_SOFTIRQ ? cpu->sender
                                                        : thread_of(task);
    }
}

static bool is_in_interrupt(const struct occasion *o, const struct perf_task *task,
                            unsigned flags) {
    if (flags & IN_HARD_INTERRUPT)
        return true;
    return flags & LINUX_FLAG_SOFTIRQ &&
           !(task && numbered_cpu(o->d, o->sample->cpu)->sender == task->thread);
}

// The kernel may write it for the waker's event, for that of the thread that is woken, and for the
// CPU's.
static bool is_echo(const struct occasion *o, struct perf_task *woken) {
    bool is_same = woken->woken_at && o->ts - woken->woken_at < LONGEST_ECHO_NS &&
                   woken->woken_on == o->sample->cpu && woken->woken_by == o->attr->role;
    woken->woken_at = o->ts;
    woken->woken_on = o->sample->cpu;
    woken->woken_by = o->attr->role;
    return is_same;
}

static void take_wakeup(const struct occasion *o, const struct perf_task *waker, unsigned flags) {
    struct perf_decoder *d = o->d;
    int32_t kernel_tid = field_of(o, SUBJECT_PID);
    if (o->attr->role == PERF_ROLE_WAKEUP_NEW && waker && waker->last_child)
        learn_kernel_tid(d, task_numbered(d, waker->last_child), kernel_tid);
    struct perf_task *woken = recorded_task(d, kernel_tid);
    if (!woken || is_echo(o, woken))
        return;
    woken->priority = field_of(o, SUBJECT_PRIORITY);
    uint32_t track = numbered_cpu(d, o->sample->cpu)->track;
    struct event *wakeup = batch_start(o->out, EVENT_WAKEUP, o->ts);
    wakeup->thread = woken->thread;
    wakeup->waker = thread_of(waker);
    wakeup->cpu = o->sample->cpu;
    wakeup->track = track;
    wakeup->subtype = (is_in_interrupt(o, waker, flags) ? WAKEUP_IN_INTERRUPT : 0) |
                      (o->attr->role == PERF_ROLE_WAKEUP ? WAKEUP_IS_COMPLETION : 0);
}

static NOINLINE void find_role(struct perf_decoder *d, struct perf_attr *attr) {
    struct text name = catalog_text(d->catalog, perf_tracepoint_name(d, attr));
    attr->role = PERF_ROLE_OTHER;
    for (enum perf_role role = PERF_ROLE_SWITCH; role < PERF_ROLES; role++)
        if (text_is(name, ROLES[role].name))
            attr->role = role;
    for (size_t i = 0; i < PERF_ROLE_FIELDS && ROLES[attr->role].fields[i]; i++)
        attr->fields[i] = perf_tracepoint_field(d, attr, ROLES[attr->role].fields[i]);
}

unsigned perf_follow_tracepoint(struct perf_decoder *d, struct perf_attr *attr,
                                const struct perf_sample *sample, int64_t ts, struct batch *out) {
    const struct occasion o = {d, attr, sample, ts, out};
    if (unlikely(!attr->role))
        find_role(d, attr);
    unsigned flags = value_of(&o, COMMON_FLAGS);
    if (attr->role == PERF_ROLE_OTHER || sample->cpu == NO_CPU || sample->raw.size < COMMON_SIZE)
        return linux_flags_show_interrupt(flags) ? RAW_IN_INTERRUPT : 0;
    struct perf_task *task = current_task(&o);
    int32_t kernel_tid = (int32_t)value_of(&o, COMMON_PID);
    d->scheduling.is_in_namespace |= sample->tid >= 0 && sample->tid != kernel_tid;
    if (task)
        learn_kernel_tid(d, task, kernel_tid);
    unsigned context = is_in_interrupt(&o, task, flags) ? RAW_IN_INTERRUPT : 0;
    if (attr->role >= PERF_ROLE_SOFTIRQ_RAISE) {
        follow_softirq(&o, task, flags);
        return context;
    }
    if (attr->role == PERF_ROLE_SWITCH ? !makes_switches(d) : !d->is_of_tasks)
        return context;
    if (attr->role == PERF_ROLE_SWITCH)
        take_sched_switch(&o, task);
    else
        take_wakeup(&o, task, flags);
    return context | RAW_IS_MODELLED;
}

void perf_finish_switches(struct perf_decoder *d, struct batch *out) {
    vec_each (cpu, &d->scheduling.cpus)
        flush(cpu, out);
    vec_each (cpu, &d->scheduling.unnumbered_cpus)
        flush(cpu, out);
}

static void mark_cpu(struct perf_decoder *d, const struct perf_cpu *cpu, struct marks *marks) {
    mark_track(marks, cpu->track);
    mark_thread(marks, thread_of(task_numbered(d, cpu->running)));
    mark_thread(marks, cpu->leaving.thread);
    mark_thread(marks, cpu->next_sender);
    mark_thread(marks, cpu->sender);
}

void perf_scheduling_mark(struct perf_decoder *d, struct marks *marks) {
    vec_each (cpu, &d->scheduling.cpus)
        mark_cpu(d, cpu, marks);
    vec_each (cpu, &d->scheduling.unnumbered_cpus)
        mark_cpu(d, cpu, marks);
}

void perf_scheduling_deinit(struct perf_scheduling *s) {
    vec_deinit(&s->cpus);
    vec_deinit(&s->unnumbered_cpus);
    map_deinit(&s->task_by_kernel_tid);
}
