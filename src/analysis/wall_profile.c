#include "analysis/wall_profile.h"

#include <math.h>

#include "analysis/program_call.h"
#include "model/idle.h"
#include "model/sampled_event.h"

static const struct diagnostic NO_BLOCKING_STACKS = {"waits_without_stacks", SEVERITY_INFO,
                                                     "profiles of waits none of which has a stack"};

struct thread_times {
    bool has_states;
    uint32_t stack;     // with which it last left its CPU
    int64_t running;    // that its samples have not been given yet
    int64_t periods;    // of those samples
    uint32_t states_of; // itself, or the thread of another file with its pid and tid
};

struct summing {
    struct profile *profile;
    struct scope *scope;
    struct wall_options options;
    VEC(struct thread_times) threads;
    VEC(uint32_t) trimmed; // stacks without the scheduler, by the whole ones
    struct map marks;      // frames, by their words and their object's name
    bool has_waits, has_stacks;
};

// Gives the stack with one more frame, such as "(blocked on queue)". `object` may be 0.
static uint32_t with_mark(struct summing *s, uint32_t stack, const char *words, uint32_t object) {
    struct catalog *catalog = s->profile->catalog;
    uint32_t frame = map_get(&s->marks, (uintptr_t)words, object);
    if (!frame) {
        SCOPED(free_string)
        char *name =
            format_string("(%s%s%s)", words, object ? " " : "", catalog_text(catalog, object).at);
        frame = catalog_frame(catalog, catalog_unknown_mapping(catalog), 0,
                              catalog_intern(catalog, text_of(name)));
        map_put(&s->marks, (uintptr_t)words, object, frame);
    }
    return catalog_callsite(catalog, stack, frame);
}

// Waits.

static uint32_t trimmed_stack(struct summing *s, uint32_t row) {
    uint32_t stack = thread_state_get(s->scope->store, THREAD_STATE_STACK, row);
    uint32_t *trimmed = vec_slot(&s->trimmed, stack);
    if (stack && !*trimmed)
        *trimmed = stack_without_scheduler(s->profile->catalog, stack);
    return *trimmed;
}

static uint32_t stack_of_blocked(struct summing *s, uint32_t row, uint32_t stack) {
    const struct store *store = s->scope->store;
    uint32_t reason = thread_state_get(store, THREAD_STATE_REASON, row);
    s->has_waits = true;
    s->has_stacks |= stack || reason;
    if (reason) {
        bool is_object = thread_state_get(store, THREAD_STATE_WAIT, row) == WAIT_ON_OBJECT;
        return with_mark(s, stack, is_object ? "blocked on" : "blocked in", reason);
    }
    bool is_marked = s->options.measure == MEASURE_WALL && (s->options.marks_blocked || !stack);
    return is_marked ? with_mark(s, stack, "blocked", 0) : stack;
}

static void add_state(struct summing *s, uint32_t row) {
    const struct store *store = s->scope->store;
    uint32_t id = thread_state_get(store, THREAD_STATE_THREAD, row);
    enum thread_state state = thread_state_get(store, THREAD_STATE_STATE, row);
    struct thread_times *thread = &s->threads.at[id];
    thread->has_states = true;
    if (!thread_state_get(store, THREAD_STATE_WAKEUP, row) ||
        thread_state_get(store, THREAD_STATE_STACK, row))
        thread->stack = trimmed_stack(s, row);
    bool counts =
        s->options.measure == MEASURE_WALL ? !state_has_exited(state) : state_is_blocked(state);
    int64_t time = counts ? scope_time_of_state(s->scope, row) : 0;
    if (!time || thread_is_idle(store->catalog, id))
        return;
    if (state == STATE_RUNNING)
        thread->running = add_clamped(thread->running, time);
    else if (state_is_blocked(state))
        profile_add_time(s->profile, id, stack_of_blocked(s, row, thread->stack), time);
    else
        profile_add_time(s->profile, id,
                         with_mark(s, thread->stack,
                                   state == STATE_UNKNOWN ? "off the CPU" : "waiting for a CPU", 0),
                         time);
}

// Running time.

static void find_states_of_threads(struct summing *s) {
    const struct catalog *catalog = s->profile->catalog;
    SCOPED(map_deinit) struct map with_states = {0};
    for (uint32_t id = 1; id < s->threads.count; id++)
        if (s->threads.at[id].has_states)
            map_put(&with_states, catalog_thread_pid(catalog, id), catalog->threads.at[id].tid, id);
    for (uint32_t id = 1; id < s->threads.count; id++)
        s->threads.at[id].states_of = s->threads.at[id].has_states
                                          ? id
                                          : map_get(&with_states, catalog_thread_pid(catalog, id),
                                                    catalog->threads.at[id].tid);
}

// Each takes its part of what is left, so that rounding loses nothing.
static int64_t take_share(struct thread_times *thread, int64_t periods) {
    int64_t share =
        periods >= thread->periods
            ? thread->running
            : round_clamped((double)thread->running * (double)periods / (double)thread->periods);
    share = MIN(share, thread->running);
    thread->running -= share;
    thread->periods -= periods;
    return share;
}

static void share_among_samples(struct summing *s, const struct sampled_event *event) {
    struct profile *p = s->profile;
    struct thread_times *threads = s->threads.at;
    bool is_clock = event->periods.count &&
                    sampled_event_is_clock(string_pool_get(&p->event_names, event->name));
    find_states_of_threads(s);
    vec_each (entry, &p->parts[PART_SAMPLES].entries) {
        struct thread_times *thread = &threads[threads[entry->key.thread].states_of];
        if (entry->key.origin == event->name)
            thread->periods = add_clamped(thread->periods, entry_weight(entry, MEASURE_CPU));
    }
    vec_each (entry, &p->parts[PART_SAMPLES].entries) {
        if (entry->key.origin != event->name || thread_is_idle(p->catalog, entry->key.thread))
            continue;
        uint32_t id = threads[entry->key.thread].states_of;
        int64_t periods = entry_weight(entry, MEASURE_CPU);
        if (id || is_clock)
            profile_add_time(p, id ?: entry->key.thread, entry->key.stack,
                             id ? take_share(&threads[id], periods) : periods);
    }
}

static void add_running_time(struct summing *s) {
    const struct sampled_event *chosen = NULL;
    vec_each (event, &s->profile->events)
        if (sampled_event_follows_time(string_pool_get(&s->profile->event_names, event->name)) &&
            (!chosen || event->samples > chosen->samples))
            chosen = event;
    if (chosen)
        share_among_samples(s, chosen);
    for (uint32_t id = 1; id < s->threads.count; id++)
        if (s->threads.at[id].running)
            profile_add_time(s->profile, id, with_mark(s, 0, "running", 0),
                             s->threads.at[id].running);
}

bool profile_add_states(struct profile *profile, struct scope *scope, struct wall_options options,
                        struct error *err) {
    if (!store_check_states(scope->store, err))
        return false;
    struct summing s = {profile, scope, options};
    (void)vec_slot(&s.threads, profile->catalog->threads.count - 1);
    for (uint32_t row = 1; row <= scope->store->tables[TABLE_THREAD_STATES].rows; row++)
        add_state(&s, row);
    if (options.measure == MEASURE_WALL)
        add_running_time(&s);
    if (s.has_waits && !s.has_stacks)
        diagnostics_report(&profile->catalog->diagnostics, &NO_BLOCKING_STACKS,
                           "the waits have no stacks; `weft record --off-cpu` as root records "
                           "them, and so does `perf record -g -e sched:sched_switch`");
    vec_deinit(&s.threads);
    vec_deinit(&s.trimmed);
    map_deinit(&s.marks);
    return true;
}
