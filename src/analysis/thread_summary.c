#include "analysis/thread_summary.h"

#include "base/quantile.h"
#include "model/idle.h"
#include "store/blocks.h"

struct latency {
    bool counts;
    int64_t ts, dur;
};

struct tallied_thread {
    struct thread_summary summary;
    bool is_alive;
    int64_t known_until;
    struct latency woken; // its last state
    int64_t *latencies;   // where its next one goes
};

// The rows of one block.
struct states {
    struct block_rows rows;
    int64_t ts[BLOCK_ROWS], dur[BLOCK_ROWS], thread[BLOCK_ROWS], state[BLOCK_ROWS],
        wakeup[BLOCK_ROWS];
};

static void read_states(struct states *s, const struct table *table, size_t block) {
    s->rows = table_block_rows(table, block);
    table_read_block(table, THREAD_STATE_TS, s->rows, s->ts);
    table_read_block(table, THREAD_STATE_DUR, s->rows, s->dur);
    table_read_block(table, THREAD_STATE_THREAD, s->rows, s->thread);
    table_read_block(table, THREAD_STATE_STATE, s->rows, s->state);
    table_read_block(table, THREAD_STATE_WAKEUP, s->rows, s->wakeup);
}

// Gives the latency that this state ends, if any. A task may be suspended before it gets the CPU.
static struct latency take_latency(struct tallied_thread *thread, const struct scope *scope,
                                   const struct states *s, size_t i) {
    struct latency ended = thread->woken;
    ended.counts &= s->state[i] == STATE_RUNNING;
    thread->woken = (struct latency){
        s->wakeup[i] && s->dur[i] >= 0 && scope_has_time(scope, s->ts[i]), s->ts[i], s->dur[i]};
    return ended;
}

static void tally(struct tallied_thread *thread, const struct scope *scope, const struct states *s,
                  size_t i) {
    struct thread_summary *sum = &thread->summary;
    int64_t ts = s->ts[i], end = s->dur[i] >= 0 ? add_clamped(ts, s->dur[i])
                                                : thread_state_end(scope->store, s->rows.first + i);
    enum thread_state state = s->state[i];
    if (thread->is_alive && ts != thread->known_until)
        sum->missing = add_clamped(sum->missing, scope_overlap(scope, thread->known_until, ts));
    thread->is_alive = !state_has_exited(state);
    thread->known_until = end;
    state_times_add(&sum->times, state, scope_overlap(scope, ts, end));
    struct latency latency = take_latency(thread, scope, s, i);
    if (latency.counts && (sum->latency.count++ == 0 || latency.dur > sum->latency.max)) {
        sum->latency.max = latency.dur;
        sum->latency.max_at = latency.ts;
    }
    if (!scope_has_time(scope, ts))
        return;
    sum->switches += state == STATE_RUNNING;
    sum->preemptions += state_is_runnable(state) && !s->wakeup[i];
}

// A second pass, since only the first tells how much room each thread's latencies take.
static bool find_percentiles(struct tallied_thread *threads, const struct scope *scope,
                             struct states *s, struct error *err) {
    const struct table *table = &scope->store->tables[TABLE_THREAD_STATES];
    struct tallied_thread *end = threads + scope->store->catalog->threads.count;
    size_t total = 0;
    for (struct tallied_thread *thread = threads; thread < end; thread++)
        total += thread->summary.latency.count;
    if (!total)
        return true;
    SCOPED(scratch_deinit) struct scratch memory = {0};
    if (!scratch_init(&memory, total * sizeof(int64_t), err))
        return false;
    int64_t *next = memory.at;
    for (struct tallied_thread *thread = threads; thread < end; thread++) {
        thread->woken.counts = false;
        thread->latencies = next;
        next += thread->summary.latency.count;
    }
    for (size_t block = 0; block < table_block_count(table); block++) {
        read_states(s, table, block);
        for (size_t i = 0; i < s->rows.count; i++) {
            struct tallied_thread *thread = &threads[s->thread[i]];
            struct latency latency = take_latency(thread, scope, s, i);
            if (latency.counts)
                *thread->latencies++ = latency.dur;
        }
    }
    for (struct tallied_thread *thread = threads; thread < end; thread++) {
        struct latencies *latency = &thread->summary.latency;
        if (!latency->count)
            continue;
        int64_t *values = thread->latencies - latency->count;
        latency->p50 = rounded_quantile_of(values, latency->count, 50);
        latency->p99 = rounded_quantile_of(values, latency->count, 99);
    }
    return true;
}

static int busiest_first(const void *a_, const void *b_, void *catalog) {
    const struct thread_summary *a = a_, *b = b_;
    const struct thread *threads = ((const struct catalog *)catalog)->threads.at;
    return COMPARE(b->times.running, a->times.running)
               ?: COMPARE(threads[a->thread].tid, threads[b->thread].tid)
               ?: COMPARE(a->thread, b->thread);
}

static bool has_anything(const struct thread_summary *sum) {
    return state_times_total(sum->times) || sum->switches || sum->preemptions || sum->latency.count;
}

bool summarize_threads(thread_summaries *out, const struct scope *scope, struct error *err) {
    struct catalog *catalog = scope->store->catalog;
    const struct table *table = &scope->store->tables[TABLE_THREAD_STATES];
    VEC(struct tallied_thread) threads = {0};
    (void)vec_slot(&threads, catalog->threads.count - 1);
    struct states *states = NEW(struct states);
    for (size_t block = 0; block < table_block_count(table); block++) {
        read_states(states, table, block);
        for (size_t i = 0; i < states->rows.count; i++)
            tally(&threads.at[states->thread[i]], scope, states, i);
    }
    bool ok = find_percentiles(threads.at, scope, states, err);
    free(states);
    for (uint32_t id = 1; id < threads.count; id++) {
        struct thread_summary *sum = &threads.at[id].summary;
        sum->thread = id;
        if (has_anything(sum) && scope_has_thread(scope, id) && !thread_is_idle(catalog, id))
            *vec_add(out) = *sum;
    }
    vec_deinit(&threads);
    vec_sort(out, busiest_first, catalog);
    return ok;
}
