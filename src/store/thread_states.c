#include "store/thread_states.h"

#include "model/scheduling.h"

struct state_row {
    uint32_t number;
    uint32_t track, source;
    enum thread_state state;
    int64_t ts;
};

struct thread_machine {
    struct state_row now, before;
    uint32_t last_blocked;
    int32_t left_cpu;
    // Of this stay on the CPU, for the row that follows it. A zeroed one has no thread.
    struct transition stack, reason, early_wakeup;
    int64_t woken_at;
};

struct ties {
    int64_t ts;
    int32_t first_cpu, last_cpu; // at that time
};

struct builder {
    struct table *table;
    const gap_list *gaps;
    struct ties ties;
    VEC(struct thread_machine) threads;
    VEC(int64_t) source_ends;
};

// Gaps.

static int compare_gaps(const void *a_, const void *b_, void *unused) {
    (void)unused;
    const struct scheduling_gap *a = a_, *b = b_;
    return COMPARE(a->source, b->source) ?: COMPARE(a->start, b->start);
}

static void merge_gaps(gap_list *gaps) {
    vec_sort(gaps, compare_gaps, NULL);
    size_t kept = 0;
    vec_each (gap, gaps) {
        struct scheduling_gap *last = kept ? &gaps->at[kept - 1] : NULL;
        if (last && last->source == gap->source && gap->start <= last->end)
            last->end = MAX(last->end, gap->end);
        else
            gaps->at[kept++] = *gap;
    }
    gaps->count = kept;
}

// The time from which the row may be wrong. A running thread depends only on its own CPU.
static int64_t next_gap(const gap_list *gaps, const struct state_row *row) {
    size_t low = 0, high = row->state == STATE_RUNNING ? 0 : gaps->count, count = high;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        const struct scheduling_gap *gap = &gaps->at[middle];
        if (gap->source < row->source || (gap->source == row->source && gap->end <= row->ts))
            low = middle + 1;
        else
            high = middle;
    }
    return low < count && gaps->at[low].source == row->source ? gaps->at[low].start : INT64_MAX;
}

// Ties.

// When a thread leaves one CPU just as another wakes it, either order is right. This one is
// Perfetto's, and does not depend on the file's: the CPU of the last event, and then by number.
static bool goes_first(const struct ties *ties, int32_t cpu, int32_t other) {
    return cpu != other && cpu != NO_CPU && other != NO_CPU && other != ties->first_cpu &&
           (cpu == ties->first_cpu || cpu < other);
}

static void note_cpu(struct ties *ties, int32_t cpu, int64_t ts) {
    if (ts != ties->ts)
        *ties = (struct ties){ts, ties->last_cpu, cpu};
    else if (goes_first(ties, ties->last_cpu, cpu))
        ties->last_cpu = cpu;
}

// Rows.

static void know_until(struct builder *b, const struct state_row *row, int64_t ts) {
    int64_t known = subtract_clamped(MIN(ts, next_gap(b->gaps, row)), row->ts);
    if (row->number && known > 0)
        table_set(b->table, THREAD_STATE_AT_LEAST, row->number, known);
}

static void end_row(struct builder *b, const struct state_row *row, int64_t ts) {
    if (!row->number)
        return;
    if (unlikely(b->gaps->count) && next_gap(b->gaps, row) < ts)
        return know_until(b, row, ts);
    table_set(b->table, THREAD_STATE_DUR, row->number, subtract_clamped(ts, row->ts));
}

// The row before stays unfinished unless it has been ended.
static void begin_row(struct builder *b, struct thread_machine *m, const struct transition *t,
                      int64_t ts, enum thread_state state) {
    m->before = m->now;
    m->now = (struct state_row){table_add_row(b->table), .source = t->source, state, ts};
    table_put(b->table, THREAD_STATE_TS, ts);
    table_put(b->table, THREAD_STATE_DUR, -1);
    table_put(b->table, THREAD_STATE_THREAD, t->thread);
    table_put(b->table, THREAD_STATE_STATE, state);
}

static void set_state(struct builder *b, struct state_row *row, enum thread_state state) {
    table_set(b->table, THREAD_STATE_STATE, row->number, row->state = state);
}

static void set_waker(struct builder *b, uint32_t row, const struct transition *wakeup) {
    table_set(b->table, THREAD_STATE_WAKER, row, wakeup->waker);
    table_set(b->table, THREAD_STATE_WAKEUP, row,
              wakeup->subtype & WAKEUP_IN_INTERRUPT ? WOKEN_BY_INTERRUPT : WOKEN_BY_THREAD);
}

static void set_reason(struct builder *b, uint32_t row, const struct transition *wait) {
    if (!row || !wait->thread)
        return;
    table_set(b->table, THREAD_STATE_REASON, row, wait->reason);
    table_set(b->table, THREAD_STATE_WAIT, row, wait->subtype);
}

// Transitions.

static void undo_switch(struct builder *b, struct thread_machine *m) {
    table_set(b->table, THREAD_STATE_LEFT_AS, m->now.number, m->now.state);
    set_state(b, &m->now, STATE_RUNNABLE);
    set_waker(b, m->now.number, &m->early_wakeup);
    m->early_wakeup = (struct transition){0};
}

static void become_runnable(struct builder *b, struct thread_machine *m, struct transition wakeup,
                            int64_t ts) {
    if (m->now.number && m->now.state == STATE_UNKNOWN) // its switch did not say
        set_state(b, &m->now, STATE_ASLEEP);
    if (!state_has_exited(m->now.state))
        end_row(b, &m->now, ts);
    begin_row(b, m, &wakeup, ts, STATE_RUNNABLE);
    set_waker(b, m->now.number, &wakeup);
    m->early_wakeup = (struct transition){0};
}

static void runs(struct builder *b, struct thread_machine *m, const struct transition *t,
                 int64_t ts) {
    if (m->early_wakeup.thread && state_is_blocked(m->now.state)) // no other wakeup has come
        undo_switch(b, m);
    if (m->now.state != STATE_RUNNING && !state_has_exited(m->now.state))
        end_row(b, &m->now, ts);
    begin_row(b, m, t, ts, STATE_RUNNING);
    m->now.track = t->track;
    m->stack = m->early_wakeup = (struct transition){0};
    table_put(b->table, THREAD_STATE_CPU_TRACK, t->track);
    table_put(b->table, THREAD_STATE_CPU, t->cpu);
}

// At one time, the switch onto the next CPU may be read before that off the last.
static bool has_just_migrated(const struct thread_machine *m, const struct transition *t,
                              int64_t ts) {
    return m->now.track && m->now.track != t->track && m->before.track == t->track &&
           m->now.ts == ts;
}

static void leaves(struct builder *b, struct thread_machine *m, const struct transition *t,
                   int64_t ts) {
    if (has_just_migrated(m, t, ts))
        return end_row(b, &m->before, ts);
    if (m->now.track == t->track)
        end_row(b, &m->now, ts);
    begin_row(b, m, t, ts, t->subtype);
    m->left_cpu = t->cpu;
    table_put(b->table, THREAD_STATE_STACK, m->stack.stack);
    m->stack = (struct transition){0};
    if (subtract_clamped(ts, m->woken_at) > LONGEST_EARLY_WAKEUP_NS)
        m->early_wakeup = (struct transition){0};
    if (state_is_runnable(m->now.state)) // it may still block for its reason
        return;
    m->last_blocked = m->now.number;
    set_reason(b, m->last_blocked, &m->reason);
    m->reason = (struct transition){0};
    if (m->early_wakeup.thread && m->woken_at == ts &&
        goes_first(&b->ties, t->cpu, m->early_wakeup.cpu))
        become_runnable(b, m, m->early_wakeup, ts);
}

static void wakes(struct builder *b, struct thread_machine *m, const struct transition *t,
                  int64_t ts) {
    bool is_completion = t->subtype & WAKEUP_IS_COMPLETION;
    if (is_completion && m->early_wakeup.thread && state_is_blocked(m->now.state))
        return undo_switch(b, m);
    m->reason = m->early_wakeup = (struct transition){0};
    bool is_early =
        m->now.state == STATE_RUNNING || (state_is_blocked(m->now.state) && m->now.ts == ts &&
                                          goes_first(&b->ties, t->cpu, m->left_cpu));
    if (is_early && !is_completion) {
        m->early_wakeup = *t;
        m->woken_at = ts;
    } else if (m->now.state != STATE_RUNNING && !state_is_runnable(m->now.state)) {
        become_runnable(b, m, *t, ts);
    }
}

static void is_stopped(struct builder *b, struct thread_machine *m, const struct transition *t,
                       int64_t ts) {
    if (m->now.state == STATE_RUNNING || m->now.state == t->subtype ||
        state_has_exited(m->now.state))
        return;
    end_row(b, &m->now, ts);
    begin_row(b, m, t, ts, t->subtype);
    m->early_wakeup = (struct transition){0};
}

static void has_reason(struct builder *b, struct thread_machine *m, const struct transition *t) {
    if (t->subtype != WAIT_ON_OBJECT || state_is_blocked(m->now.state))
        set_reason(b, m->last_blocked, t);
    else
        m->reason = *t;
}

// A sample that has the time of its switch may be read after it.
static void has_stack(struct builder *b, struct thread_machine *m, const struct transition *t,
                      int64_t ts) {
    if (m->now.number && m->now.ts == ts && m->now.state != STATE_RUNNING)
        table_set(b->table, THREAD_STATE_STACK, m->now.number, t->stack);
    else
        m->stack = *t;
}

static void take(struct builder *b, const struct transition *t, int64_t ts) {
    struct thread_machine *m = vec_slot(&b->threads, t->thread);
    note_cpu(&b->ties, t->kind == HAS_STACK ? NO_CPU : t->cpu, ts);
    if (t->kind != HOLDS_PLACE && !t->is_past_range)
        *vec_slot(&b->source_ends, t->source) = ts;
    switch (t->kind) {
    case RUNS:
        return runs(b, m, t, ts);
    case LEAVES:
        return leaves(b, m, t, ts);
    case VANISHES:
        if (m->now.track == t->track)
            *m = (struct thread_machine){0};
        return;
    case WAKES:
        return wakes(b, m, t, ts);
    case IS_STOPPED:
        return is_stopped(b, m, t, ts);
    case HAS_REASON:
        return has_reason(b, m, t);
    case HAS_STACK:
        return has_stack(b, m, t, ts);
    case TIME_PASSES:
    case HOLDS_PLACE:
        return;
    }
}

void fill_thread_states(struct table *table, struct sorter *transitions, gap_list *gaps) {
    merge_gaps(gaps);
    struct builder b = {table, gaps};
    for (const struct sorted_item *item; (item = sorter_peek(transitions)); sorter_pop(transitions))
        take(&b, (const struct transition *)item->bytes, item->key);
    vec_each (m, &b.threads)
        if (m->now.number && !state_has_exited(m->now.state))
            know_until(&b, &m->now, *vec_slot(&b.source_ends, m->now.source));
    vec_deinit(&b.threads);
    vec_deinit(&b.source_ends);
}
