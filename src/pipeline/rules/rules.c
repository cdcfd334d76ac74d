#include "pipeline/rules/rules.h"

#include "model/linux_state.h"
#include "pipeline/rules/described.h"
#include "pipeline/rules/shortcuts.h"
#include "pipeline/tape.h"

static const struct diagnostic NO_THREADS = {
    "spans_without_threads", SEVERITY_DATA_LOSS,
    "the threads of spans, which the trace does not record"};

struct rules_stage {
    struct reader reader;
    struct reader *from;
    struct catalog *catalog;
    struct rules_options options;
    bool has_ended, has_noted_threads, has_passed_any;
    size_t known_sources;
    bool has_raw_source;
    struct batch in, *out;
    size_t next;             // in `in`
    int64_t previous_ts;     // in the stream of the event in hand
    struct map moved_begins; // by key and home track: the track that the last one went to
    // What has been made, for as long as it is not known whether spans overlap (pairs.h).
    struct tape tape;
    struct reader *taped;
    struct batch redone;
    struct planner planner;
    struct owners owners;
    struct pairs pairs;
    struct shortcuts shortcuts;
    struct described_events described;
};

static struct host *host_of(struct rules_stage *s, const struct event *raw) {
    return owners_host(&s->owners, owners_source(&s->owners, raw));
}

static uint32_t intern(struct rules_stage *s, const binding *bound) {
    return catalog_intern(s->catalog, planner_text(&s->planner, bound));
}

// Spans.

static bool take_default_thread(struct rules_stage *s, const struct plan *plan,
                                struct event *event) {
    int64_t tid;
    if (event->thread || !planner_integer(&s->planner, &plan->own[ATTR_DEFAULT_TID], &tid))
        return false;
    event->thread = owners_thread(&s->owners, event, NO_PID, tid);
    return true;
}

// An event with no thread stays on the track of its stream.
static uint32_t home_track(struct rules_stage *s, const struct event *raw) {
    return raw->thread ? catalog_thread_track(s->catalog, raw->thread) : raw->track;
}

static bool names_track(const struct plan *plan) {
    return plan->own[ATTR_TRACK].count || plan->own[ATTR_HANDLER].count;
}

static void choose_track(struct rules_stage *s, const struct plan *plan, const struct event *raw,
                         struct event *made) {
    if (plan->own[ATTR_KEY].count) {
        made->flags |= EVENT_KEYED;
        // A key such as an address holds only within its process.
        uint64_t scope_key =
            hash_word(pack_pair(s->catalog->threads.at[raw->thread].process, plan->stem));
        made->key =
            hash_text(planner_text(&s->planner, &plan->own[ATTR_KEY])) ^ hash_word(scope_key);
        struct track scope = {TRACK_KEYS};
        made->track = owners_track(&s->owners, scope, raw);
    } else if (names_track(plan)) {
        const binding *name = &plan->own[plan->own[ATTR_TRACK].count ? ATTR_TRACK : ATTR_HANDLER];
        made->track = owners_track(&s->owners, (struct track){TRACK_SPANS, intern(s, name)}, raw);
    } else {
        take_default_thread(s, plan, made);
        made->track = owners_handler_track(&s->owners, raw) ?: home_track(s, made);
    }
}

// A span may begin in a handler and end outside it, or the other way round; or only one of its two
// events may name a thread. So an end with nothing to close looks where the other would be.
static void follow_begin(struct rules_stage *s, uint64_t key, const struct event *raw,
                         struct event *made) {
    uint32_t home = home_track(s, raw);
    if (made->kind == EVENT_BEGIN && made->track != home)
        map_put(&s->moved_begins, key, home, made->track);
    if (made->kind == EVENT_BEGIN)
        return;
    uint32_t other = made->track != home ? home : map_get(&s->moved_begins, key, home);
    if (other && !pairs_is_open(&s->pairs, made->track, key) &&
        pairs_is_open(&s->pairs, other, key)) {
        made->track = other;
        made->thread = s->catalog->tracks.at[other].thread;
    }
}

static void pair(struct rules_stage *s, const struct plan *plan, const struct event *raw) {
    struct event *made = vec_last(&s->out->events);
    if (made->flags & EVENT_KEYED)
        return pairs_count_keyed(&s->pairs, raw, made);
    uint64_t key = pair_key(plan->rule, plan->stem);
    const struct detail *frame = planner_value(&s->planner, &plan->own[ATTR_FRAME]);
    if (frame)
        key = frame_key(key, frame->data->natural);
    if (plan->own[ATTR_HANDLER].count) {
        owners_follow_handler(&s->owners, raw, made);
        vec_slot(&s->pairs.tracks, made->track)->is_of_one_cpu = raw->cpu != NO_CPU;
    } else if (!names_track(plan)) {
        follow_begin(s, key, raw, made);
    }
    (plan->is_end ? pairs_end : pairs_begin)(&s->pairs, key, raw, s->out);
}

static struct trace_id id_of(const struct rules_stage *s, const binding *bound) {
    const struct detail *value = planner_value(&s->planner, bound);
    return (struct trace_id){value ? value->data->natural : 0};
}

// Ids must be the first detail.
static void add_ids(struct rules_stage *s, const struct plan *plan, const struct event *raw) {
    struct span_ids ids = {id_of(s, &plan->own[ATTR_ID]), id_of(s, &plan->own[ATTR_PARENT]),
                           id_of(s, &plan->own[ATTR_ROOT])};
    if (!trace_id_is_set(ids.root) && !trace_id_is_set(ids.parent))
        ids.root = ids.id;
    vec_last(&s->out->events)->details_size = 0;
    batch_add_ids(s->out, &ids);
    event_each_detail (detail, raw)
        batch_copy_detail(s->out, detail);
}

// Zephyr records some of its negative results in unsigned fields. A large count, or a pointer, is
// no error.
static int64_t error_in(const struct field *field, int64_t number) {
    enum { MAX_ERRNO = 4095, INT_BITS = 32 };
    if (field->bits == INT_BITS && number > UINT32_MAX - MAX_ERRNO)
        return (int32_t)number;
    return MIN(number, 0);
}

static bool find_result(const struct rules_stage *s, const struct plan *plan, int64_t *result) {
    if (planner_integer(&s->planner, &plan->own[ATTR_RESULT], result))
        return true;
    const struct detail *number = planner_value(&s->planner, &plan->own[ATTR_ERRNO]);
    *result = number ? error_in(&s->catalog->fields.at[number->field], number->data->integer) : 0;
    return number;
}

static struct event *start_made(struct rules_stage *s, const struct plan *plan,
                                const struct event *raw, enum event_kind kind, bool will_grow) {
    struct event *made = will_grow ? batch_copy(s->out, raw) : batch_borrow(s->out, raw);
    made->kind = kind;
    made->key = 0;
    made->class =
        kind == EVENT_END || s->options.skip_names ? 0 : planner_class(&s->planner, plan, raw);
    choose_track(s, plan, raw, made);
    return made;
}

// LTTng records no thread unless it is asked to, and then all of a program's spans share a stack.
static NOINLINE void note_missing_threads(struct rules_stage *s, const struct event *raw) {
    const struct source *source =
        &s->catalog->sources.at[s->catalog->classes.at[raw->class].source];
    if (!text_is(catalog_text(s->catalog, source->tracer), "lttng-ust"))
        return;
    s->has_noted_threads = true;
    diagnostics_report(
        &s->catalog->diagnostics, &NO_THREADS,
        "%s: the events name no thread, so spans of several threads are paired wrongly; record with `lttng add-context -u -t vpid -t vtid`",
        catalog_text(s->catalog, source->name).at);
}

static void make_span_event(struct rules_stage *s, const struct plan *plan,
                            const struct event *raw) {
    int64_t result = 0;
    enum event_kind kind = plan_span_kind(plan);
    bool has_result = kind == EVENT_END && find_result(s, plan, &result);
    start_made(s, plan, raw, kind, result != 0);
    if (has_result)
        batch_set_result(s->out, result);
    if (kind != EVENT_END && (plan->own[ATTR_ID].count || plan->own[ATTR_PARENT].count))
        add_ids(s, plan, raw);
    if (kind != EVENT_INSTANT)
        pair(s, plan, raw);
    if (unlikely(plan->lacks_thread && !s->has_noted_threads))
        note_missing_threads(s, raw);
}

// The rest.

static void make_counter(struct rules_stage *s, const struct counter_plan *plan,
                         const struct event *raw) {
    const struct detail *value = planner_value(&s->planner, &plan->value);
    if (!value)
        return;
    struct event_class class = {intern(s, &plan->name),
                                s->catalog->classes.at[raw->class].category};
    owners_add_counter(&s->owners, raw, catalog_class(s->catalog, class), value, s->out);
}

static void make_log(struct rules_stage *s, const struct plan *plan, const struct event *raw) {
    start_made(s, plan, raw, EVENT_LOG, false)->details_size = 0;
    batch_add_text(s->out, FIELD_MESSAGE, planner_text(&s->planner, &plan->own[ATTR_MESSAGE]));
}

static void make_flow(struct rules_stage *s, const struct plan *plan, const struct event *raw) {
    int64_t step = FLOW_STEP;
    planner_integer(&s->planner, &plan->own[ATTR_STEP], &step);
    struct event *flow = start_made(s, plan, raw, EVENT_FLOW, false);
    flow->subtype = step == FLOW_BEGIN || step == FLOW_END ? step : FLOW_STEP;
    flow->key = id_of(s, &plan->own[ATTR_ID]).low;
}

// The tid 0 is the idle thread. Its CPU then runs `incoming`, and what it gives is its state
// before.
static struct cpu_state follow_switch(struct rules_stage *s, const struct plan *plan,
                                      struct event *raw, uint32_t *incoming) {
    int64_t tid = 0;
    planner_integer(&s->planner, &plan->subject[ATTR_TID], &tid);
    *incoming = tid ? owners_named_thread(&s->owners, plan->subject, raw) : 0;
    *vec_slot(&s->owners.has_lived, *incoming) = *incoming != 0;
    struct cpu_state *cpu = owners_switched_cpu(&s->owners, raw), before = *cpu;
    cpu->running = *incoming;
    cpu->cut = 0;
    return before;
}

static uint32_t outgoing_thread(struct rules_stage *s, const struct plan *plan,
                                const struct event *raw, uint32_t running) {
    int64_t tid;
    if (!planner_integer(&s->planner, &plan->own[ATTR_PREV_TID], &tid) ||
        tid == s->catalog->threads.at[running].tid)
        return running;
    return tid ? owners_thread(&s->owners, raw, NO_PID, tid) : 0;
}

static void make_switch(struct rules_stage *s, const struct plan *plan, struct event raw) {
    int64_t priority = 0, state;
    uint32_t incoming;
    struct cpu_state before = follow_switch(s, plan, &raw, &incoming);
    uint32_t outgoing = outgoing_thread(s, plan, &raw, before.running),
             track = registry_cpu_track(host_of(s, &raw)->registry, raw.cpu);
    if (unlikely(before.cut && outgoing))
        batch_cut_stay(s->out, track, raw.cpu, raw.ts);
    struct event *made = batch_start(s->out, EVENT_SWITCH, raw.ts);
    made->cpu = raw.cpu;
    made->track = track;
    made->thread = incoming;
    made->outgoing = outgoing;
    planner_integer(&s->planner, &plan->own[ATTR_PRIORITY], &priority);
    made->priority = (int32_t)priority;
    const struct source *source = &s->catalog->sources.at[owners_source(&s->owners, &raw)];
    if (planner_integer(&s->planner, &plan->own[ATTR_STATE], &state))
        made->subtype = linux_state_of(
            state,
            !source->kernel || has_modern_states(catalog_text(s->catalog, source->kernel).at));
}

static NOINLINE void end_gap(struct rules_stage *s, struct event *raw) {
    uint32_t source = owners_source(&s->owners, raw);
    bool has_streams = !s->catalog->sources.at[source].registry;
    pairs_gap(&s->pairs,
              (struct gap){has_streams ? raw->track : 0, source, !has_streams || raw->cpu != NO_CPU,
                           s->previous_ts, raw->ts},
              s->out);
    raw->flags &= ~EVENT_FOLLOWS_GAP;
}

static void make(struct rules_stage *s, const struct plan *plan, struct event *raw) {
    if (unlikely(raw->flags & EVENT_FOLLOWS_GAP))
        end_gap(s, raw);
    vec_each (counter, &plan->counters)
        make_counter(s, counter, raw);
    if (plan->kind == RULE_SWITCH)
        make_switch(s, plan, *raw);
    else if (plan->kind == RULE_LOG)
        make_log(s, plan, raw);
    else if (plan->kind == RULE_FLOW)
        make_flow(s, plan, raw);
    else if (plan->rule || !(plan->is_only_counters || plan->describes_itself))
        make_span_event(s, plan, raw);
    else if (!plan->is_only_counters || described_is_edge(raw))
        described_apply(&s->described, raw, s->out);
}

static NOINLINE void make_for_clocks(struct rules_stage *s, const struct plan *plan,
                                     struct event raw) {
    take_default_thread(s, plan, batch_borrow(s->out, &raw));
    size_t first = s->out->events.count;
    raw.flags |= EVENT_ONLY_FOR_CLOCKS;
    make(s, plan, &raw);
    for (size_t i = first; i < s->out->events.count; i++)
        s->out->events.at[i].flags |= EVENT_ONLY_FOR_CLOCKS;
}

static void apply(struct rules_stage *s, struct event *raw) {
    const struct plan *plan = planner_take(&s->planner, raw);
    s->previous_ts = owners_place(&s->owners, plan, raw);
    if (plan->kind == RULE_THREAD)
        owners_named_thread(&s->owners, plan->subject, raw);
    else if (plan->kind == RULE_NEW_THREAD)
        owners_new_thread(&s->owners, plan->subject, raw);
    if (likely(s->options.use == RULES_MAKE)) {
        shortcuts_learn(&s->shortcuts, raw->class, plan);
        raw->details_size = plan->drops_args ? 0 : raw->details_size;
        return make(s, plan, raw);
    }
    if (s->options.use == RULES_DO_BOTH)
        return make_for_clocks(s, plan, *raw);
    take_default_thread(s, plan, batch_borrow(s->out, raw));
    if (plan->kind == RULE_SWITCH)
        follow_switch(s, plan, raw, &(uint32_t){0});
}

// The stage.

static bool has_raw_source(struct rules_stage *s) {
    for (; s->known_sources < s->catalog->sources.count; s->known_sources++)
        s->has_raw_source |= s->catalog->sources.at[s->known_sources].is_raw;
    return s->has_raw_source;
}

static bool is_taping(const struct rules_stage *s) {
    return s->has_raw_source && s->options.use != RULES_ONLY_PLACE && s->pairs.state != PAIRS_HELD;
}

// Stops at an overlap, and then goes back to the start of the tape.
static void apply_to_rest(struct rules_stage *s) {
    const size_t count = s->in.events.count;
    while (s->next < count && s->pairs.state != PAIRS_OVERLAP) {
        if (shortcuts_has(&s->shortcuts, s->in.events.at[s->next].class))
            s->next +=
                shortcuts_apply(&s->shortcuts, &s->in.events.at[s->next], count - s->next, s->out);
        if (s->next == count)
            break;
        struct event *event = &s->in.events.at[s->next++];
        if (s->catalog->classes.at[event->class].source && event->kind == EVENT_INSTANT)
            apply(s, event);
        else
            batch_borrow(s->out, event);
    }
    s->out->goes_on = true;
    s->out->promises = 0; // a rule may change an event's time
    if (!is_taping(s))
        return;
    tape_add(&s->tape, s->out);
    batch_withhold(s->out);
    if (s->pairs.state != PAIRS_OVERLAP)
        return;
    pairs_start_holding(&s->pairs);
    s->taped = tape_play(&s->tape);
}

static bool read_tape(struct rules_stage *s, struct error *err) {
    if (!reader_next(s->taped, s->out, err))
        return false;
    if (batch_is_end(s->out)) {
        reader_close(&s->taped);
        tape_deinit(&s->tape);
    } else if (s->pairs.state == PAIRS_HELD) {
        batch_hand_over(s->out, &s->redone);
        vec_each (event, &s->redone.events)
            pairs_redo(&s->pairs, event, s->out);
    }
    s->out->goes_on = true;
    if (s->pairs.state == PAIRS_HELD || s->has_passed_any)
        s->out->promises = 0;
    return true;
}

static void finish(struct rules_stage *s) {
    s->has_ended = s->out->goes_on = true;
    if (is_taping(s))
        s->taped = tape_play(&s->tape);
    planner_finish(&s->planner);
    described_finish(&s->described);
    diagnostics_count(&s->catalog->diagnostics, &STRAY_ENDS, s->pairs.stray_ends);
}

static bool read_input(struct rules_stage *s, struct error *err) {
    if (!reader_next(s->from, s->out, err))
        return false;
    if (batch_is_end(s->out)) {
        finish(s);
    } else if (!has_raw_source(s)) {
        s->has_passed_any = true;
    } else if (rule_set_add_builtin(s->options.rules, err)) {
        batch_hand_over(s->out, &s->in);
        s->next = 0;
        apply_to_rest(s);
    }
    return !err->failed;
}

static bool rules_read(struct reader *reader, struct batch *out, struct error *err) {
    struct rules_stage *s = (struct rules_stage *)reader;
    s->out = out;
    if (s->taped)
        return read_tape(s, err);
    if (s->next < s->in.events.count)
        apply_to_rest(s);
    else if (s->has_ended)
        pairs_flush(&s->pairs, out);
    else
        return read_input(s, err);
    return true;
}

static void rules_close(struct reader *reader) {
    struct rules_stage *s = (struct rules_stage *)reader;
    reader_close(&s->from);
    reader_close(&s->taped);
    tape_deinit(&s->tape);
    batch_deinit(&s->in);
    batch_deinit(&s->redone);
    planner_deinit(&s->planner);
    owners_deinit(&s->owners);
    pairs_deinit(&s->pairs);
    map_deinit(&s->moved_begins);
    shortcuts_deinit(&s->shortcuts);
    described_deinit(&s->described);
    free(s);
}

struct reader *rules_open(struct reader *from, struct catalog *catalog,
                          struct rules_options options) {
    struct rules_stage *s = NEW(struct rules_stage);
    *s = (struct rules_stage){{rules_read, rules_close},
                              from,
                              catalog,
                              options,
                              .planner = {catalog, options.rules, options.skip_args},
                              .owners = {&s->planner},
                              .pairs = {catalog},
                              .shortcuts = {&s->owners, &s->pairs, options.skip_names},
                              .has_noted_threads = options.use != RULES_MAKE,
                              .described = {catalog, &s->owners, &s->pairs}};
    return &s->reader;
}
