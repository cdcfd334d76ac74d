#include "pipeline/rules/rules.h"

#include "pipeline/rules/crossings.h"
#include "pipeline/rules/described.h"
#include "pipeline/rules/holder.h"
#include "pipeline/rules/kernel.h"
#include "pipeline/rules/markers.h"
#include "pipeline/rules/scheduler.h"
#include "pipeline/rules/shortcuts.h"
#include "pipeline/rules/spans.h"
#include "pipeline/tape.h"

struct rules_stage {
    struct reader reader;
    struct reader *from;
    struct catalog *catalog;
    struct rules_options options;
    bool has_read_all, has_ended, has_passed_any;
    bool is_releasing;  // the kernel events that have waited
    bool has_caught_up; // once they are released
    size_t last_source;
    bool has_raw_source;
    struct batch in, made, *out;
    int64_t previous_ts; // in the stream of the event in hand
    int64_t newest_ts;   // while following, of all that have come
    // What has been made. Only the end shows whether spans overlap, and why some threads left their
    // CPUs.
    struct tape tape;
    struct reader *taped;
    struct planner planner;
    struct owners owners;
    struct pairs pairs;
    struct holder holder;
    struct crossings crossings;
    struct loaded_code code;
    struct spans spans;
    struct scheduler scheduler;
    struct shortcuts shortcuts;
    struct described_events described;
    struct kernel_rules kernel;
};

// Making events.

static NOINLINE void end_gap(struct rules_stage *s, const struct plan *plan, struct event *raw) {
    if (plan->is_deferred)
        kernel_defer_gap(&s->kernel, raw, s->previous_ts);
    else
        pairs_gap(&s->pairs, owners_gap(&s->owners, raw, s->previous_ts), s->out);
    scheduler_gap(&s->scheduler, raw, s->out);
    raw->flags &= ~EVENT_FOLLOWS_GAP;
}

static void make_counter(struct rules_stage *s, const struct effect *effect,
                         const struct event *raw) {
    const struct detail *value = value_of(&s->planner.values, &effect->bound[ATTR_VALUE]);
    int64_t cpu = NO_CPU;
    bool is_of_cpu = value_integer(&s->planner.values, &effect->bound[ATTR_CPU], &cpu);
    if (!value || (is_of_cpu && (cpu < 0 || cpu >= MAX_CPUS)))
        return;
    struct event_class class = {value_string(&s->planner.values, &effect->bound[ATTR_NAME]),
                                s->catalog->classes.at[raw->class].category};
    owners_add_counter(&s->owners, raw, catalog_class(s->catalog, class), (int32_t)cpu, value,
                       s->out);
}

static void name_objects(struct rules_stage *s, const struct plan *plan, const struct event *raw,
                         bool is_end) {
    struct values *values = &s->planner.values;
    vec_each (effect, &plan->effects) {
        const struct detail *id = value_of(values, &effect->bound[ATTR_ID]);
        if (effect->object_kind && effect->is_end == is_end && id)
            objects_set_name(&values->objects, s->catalog, raw,
                             (struct object_id){effect->object_kind, id->data->natural},
                             is_end ? 0 : value_string(values, &effect->bound[ATTR_NAME]));
    }
}

static void make_event(struct rules_stage *s, const struct plan *plan, struct event *raw) {
    if (plan->kind == RULE_SWITCH && raw->subtype & RAW_IS_MODELLED)
        return;
    if (plan->is_deferred && plan->kind != RULE_SWITCH)
        return kernel_defer(&s->kernel, plan, raw, s->out);
    if (plan->kind == RULE_MARKER && !markers_place(&s->spans, plan, raw, s->out))
        return;
    raw->subtype = 0;
    if (plan->kind == RULE_SWITCH)
        scheduler_switch(&s->scheduler, plan, *raw, s->out);
    else if (plan->kind == RULE_MARKER)
        markers_make(&s->spans, plan, raw, s->out);
    else if (plan->rule || !(plan->is_used_up || plan->describes_itself))
        spans_make(&s->spans, plan, raw, s->out);
    else if (!plan->is_used_up || described_is_edge(raw))
        described_apply(&s->described, raw, s->out);
}

// The events that give and take an object's name can both use it.
static NOINLINE void make_with_effects(struct rules_stage *s, const struct plan *plan,
                                       struct event *raw) {
    name_objects(s, plan, raw, false);
    vec_each (effect, &plan->effects) {
        if (effect->rule->kind == RULE_COUNTER)
            make_counter(s, effect, raw);
        else if (effect->rule->kind == RULE_WAKEUP && !(raw->subtype & RAW_IS_MODELLED))
            scheduler_wake(&s->scheduler, effect, raw, s->out);
        else if (effect->rule->kind == RULE_WAIT &&
                 (effect->rule->place || !(raw->subtype & RAW_IS_MODELLED)))
            scheduler_wait(&s->scheduler, effect, raw, s->out);
    }
    make_event(s, plan, raw);
    name_objects(s, plan, raw, true);
}

static void make(struct rules_stage *s, const struct plan *plan, struct event *raw) {
    if (unlikely(raw->flags & EVENT_FOLLOWS_GAP))
        end_gap(s, plan, raw);
    (plan->effects.count ? make_with_effects : make_event)(s, plan, raw);
}

static void pass_raw(struct rules_stage *s, const struct plan *plan, const struct event *raw) {
    bool has_stack = s->options.gives_raw_stacks && plan->ip.count;
    spans_take_default_thread(&s->spans, plan,
                              (has_stack ? batch_copy : batch_borrow)(s->out, raw));
    if (has_stack)
        batch_add_word(s->out, FIELD_STACK, spans_stack(&s->spans, plan, raw));
}

static NOINLINE void make_for_clocks(struct rules_stage *s, const struct plan *plan,
                                     struct event raw) {
    pass_raw(s, plan, &raw);
    size_t first = s->out->events.count;
    raw.flags |= EVENT_ONLY_FOR_CLOCKS;
    make(s, plan, &raw);
    for (size_t i = first; i < s->out->events.count; i++)
        s->out->events.at[i].flags |= EVENT_ONLY_FOR_CLOCKS;
}

// All that counts of such a class is what is made of it, other than instants.
static void limit_demand(struct event_class *class, const struct plan *plan) {
    if (plan->describes_itself || plan->own[ATTR_TID].count || plan->own[ATTR_TIME].count ||
        (plan->rule && plan->kind != RULE_SWITCH))
        return;
    vec_each (effect, &plan->effects)
        if (effect->rule->kind != RULE_WAKEUP)
            return;
    class->demand = plan->rule || plan->effects.count ? RAW_WANTED_UNLESS_MODELLED : RAW_UNWANTED;
}

// Such as Perfetto's, of which `print` shows more than raw events.
static bool has_own_spans(const struct source *source) {
    return source->knows_threads && !source->has_kernel_instants;
}

// Gives whether the event is a marker, which does not go on raw.
static bool take_marker(struct rules_stage *s, const struct plan *plan, struct event *raw) {
    if (!has_own_spans(&s->catalog->sources.at[owners_source(&s->owners, raw)]))
        return false;
    if (raw->flags & EVENT_FOLLOWS_GAP)
        end_gap(s, plan, raw);
    if (plan->kind == RULE_MARKER)
        kernel_defer(&s->kernel, plan, raw, s->out);
    return plan->kind == RULE_MARKER;
}

static void apply(struct rules_stage *s, struct event *raw) {
    const struct plan *plan = planner_take(&s->planner, raw);
    if (plan->is_kernel)
        kernel_arrive(&s->kernel, raw);
    s->previous_ts = owners_place(&s->owners, plan, raw);
    if (rule_names_thread(plan->kind))
        scheduler_describe_thread(&s->scheduler, plan, raw);
    if (unlikely(raw->flags & EVENT_FOLLOWS_GAP))
        loaded_code_gap(&s->code);
    if (unlikely(plan->news))
        loaded_code_take(&s->code, plan->news, raw);
    if (likely(s->options.use == RULES_MAKE)) {
        shortcuts_learn(&s->shortcuts, raw->class, plan);
        if (s->options.skip_instants)
            limit_demand(&s->catalog->classes.at[raw->class], plan);
        if (plan->is_kernel)
            kernel_keep(&s->kernel, plan, raw, s->out);
        if (plan->drops_args && !plan->is_deferred)
            raw->details_size = 0;
        return make(s, plan, raw);
    }
    if (plan->is_kernel && take_marker(s, plan, raw))
        return;
    if (s->options.use == RULES_DO_BOTH)
        return make_for_clocks(s, plan, *raw);
    pass_raw(s, plan, raw);
    if (plan->kind == RULE_SWITCH && !(raw->subtype & RAW_IS_MODELLED))
        scheduler_follow_switch(&s->scheduler, plan, raw);
}

// The stage.

// A source may become raw while it is read, and all that are followed are read at once.
static bool has_raw_source(struct rules_stage *s) {
    size_t first = s->options.is_live ? 0 : s->last_source;
    for (size_t id = first; id < s->catalog->sources.count && !s->has_raw_source; id++) {
        const struct source *source = &s->catalog->sources.at[s->last_source = id];
        s->has_raw_source =
            source->is_raw && (s->options.use != RULES_ONLY_MARKERS || has_own_spans(source));
    }
    return s->has_raw_source;
}

static bool makes_all(const struct rules_stage *s) {
    return s->options.use == RULES_MAKE || s->options.use == RULES_DO_BOTH;
}

static bool is_taping(const struct rules_stage *s) {
    return s->has_raw_source && makes_all(s) && !s->options.is_live;
}

// In place of the second look.
static void settle_now(struct rules_stage *s) {
    scheduler_settle_now(&s->scheduler, s->out);
    batch_hand_over(s->out, &s->made);
    crossings_take(&s->crossings, &s->made, s->out);
    diagnostics_count(&s->catalog->diagnostics, &STRAY_ENDS, s->pairs.stray_ends);
    s->pairs.stray_ends = 0;
}

static bool has_late_events(struct rules_stage *s) {
    bool has_any = false;
    vec_each (event, &s->in.events) {
        has_any |= event->ts < s->newest_ts;
        s->newest_ts = MAX(s->newest_ts, event->ts);
    }
    return has_any;
}

static void pass_on_or_tape(struct rules_stage *s) {
    s->out->goes_on = true;
    s->out->promises = 0; // a rule may change an event's time
    if (s->options.is_live && (makes_all(s) || s->is_releasing))
        settle_now(s);
    if (s->options.is_live)
        kernel_hold_back_others(&s->kernel, s->out);
    if (!is_taping(s))
        return;
    tape_add(&s->tape, s->out);
    batch_withhold(s->out);
}

static void apply_to_batch(struct rules_stage *s) {
    const size_t count = s->in.events.count;
    s->crossings.has_late_events = s->options.is_live && has_late_events(s);
    for (size_t next = 0; next < count; next++) {
        if (shortcuts_has(&s->shortcuts, s->in.events.at[next].class))
            next += shortcuts_apply(&s->shortcuts, &s->in.events.at[next], count - next, s->out);
        if (next == count)
            break;
        struct event *event = &s->in.events.at[next];
        if (s->catalog->classes.at[event->class].source && event->kind == EVENT_INSTANT)
            apply(s, event);
        else if (event->kind != EVENT_END || !kernel_defer_cut(&s->kernel, event))
            batch_borrow(s->out, event);
    }
    s->is_releasing = kernel_is_due(&s->kernel, s->in.has_caught_up);
    s->has_caught_up = s->in.has_caught_up;
    s->out->has_caught_up &= !s->is_releasing;
    pass_on_or_tape(s);
}

static bool release_deferred(struct rules_stage *s, struct error *err) {
    if (!kernel_release(&s->kernel, s->out, err))
        return false;
    s->crossings.has_late_events = true; // some may be earlier than the last that were released
    s->is_releasing = s->out->goes_on;
    s->out->has_caught_up = !s->is_releasing && s->has_caught_up;
    pass_on_or_tape(s);
    return true;
}

static bool read_tape(struct rules_stage *s, struct error *err) {
    if (!reader_next(s->taped, s->out, err))
        return false;
    if (batch_is_end(s->out)) {
        reader_close(&s->taped);
        tape_deinit(&s->tape);
        diagnostics_count(&s->catalog->diagnostics, &STRAY_ENDS, s->pairs.stray_ends);
    }
    scheduler_settle(&s->scheduler, s->out);
    if (s->pairs.needs_holder) {
        batch_hand_over(s->out, &s->in);
        vec_each (event, &s->in.events)
            holder_take(&s->holder, event, s->out);
    }
    s->out->goes_on = true;
    if (s->pairs.needs_holder || s->has_passed_any)
        s->out->promises = 0;
    return true;
}

static void finish(struct rules_stage *s) {
    s->has_ended = s->out->goes_on = true;
    if (is_taping(s))
        s->taped = tape_play(&s->tape);
    for (uint32_t stream = 0; stream < s->owners.streams.count; stream++)
        if (s->catalog->tracks.at[stream].ends_in_loss)
            pairs_last_gap(&s->pairs, stream, s->owners.streams.at[stream].last_ts);
    pairs_finish(&s->pairs);
    planner_finish(&s->planner);
    described_finish(&s->described);
}

static bool read_input(struct rules_stage *s, struct error *err) {
    if (!reader_next(s->from, s->out, err))
        return false;
    if (batch_is_end(s->out)) {
        s->has_read_all = s->out->goes_on = true;
        s->is_releasing = s->has_raw_source;
    } else if (!has_raw_source(s)) {
        s->has_passed_any = true;
    } else if (rule_set_add_builtin(s->options.rules, err)) {
        batch_hand_over(s->out, &s->in);
        apply_to_batch(s);
    }
    return !err->failed;
}

static bool rules_read(struct reader *reader, struct batch *out, struct error *err) {
    struct rules_stage *s = (struct rules_stage *)reader;
    s->out = out;
    if (s->taped)
        return read_tape(s, err);
    if (s->is_releasing)
        return release_deferred(s, err);
    if (!s->has_read_all)
        return read_input(s, err);
    if (!s->has_ended) {
        finish(s);
        return true;
    }
    if (s->described.has_waiting)
        return described_flush(&s->described, out, err);
    holder_flush(&s->holder, out);
    return true;
}

static void mark(void *stage, struct marks *marks) {
    struct rules_stage *s = stage;
    described_mark(&s->described, marks);
    planner_mark(&s->planner, marks);
    owners_mark(&s->owners, marks);
    loaded_code_mark(&s->code, marks);
    crossings_mark(&s->crossings, marks);
    kernel_mark(&s->kernel, marks);
}

static bool is_releasing(const void *stage) {
    return ((const struct rules_stage *)stage)->kernel.sorted != NULL;
}

static void forget(void *stage, const struct marks *marks) {
    struct rules_stage *s = stage;
    objects_forget(&s->planner.values.objects, marks);
    owners_forget(&s->owners, marks);
    loaded_code_forget(&s->code, marks);
    pairs_forget(&s->pairs, marks);
    crossings_forget(&s->crossings, marks);
    spans_forget(&s->spans, marks);
    scheduler_forget(&s->scheduler, marks);
    shortcuts_forget(&s->shortcuts);
    described_forget(&s->described, marks);
}

static void rules_close(struct reader *reader) {
    struct rules_stage *s = (struct rules_stage *)reader;
    catalog_remove_keeper(s->catalog, s);
    reader_close(&s->from);
    reader_close(&s->taped);
    tape_deinit(&s->tape);
    batch_deinit(&s->in);
    batch_deinit(&s->made);
    crossings_deinit(&s->crossings);
    planner_deinit(&s->planner);
    owners_deinit(&s->owners);
    loaded_code_deinit(&s->code);
    pairs_deinit(&s->pairs);
    holder_deinit(&s->holder);
    spans_deinit(&s->spans);
    scheduler_deinit(&s->scheduler);
    shortcuts_deinit(&s->shortcuts);
    described_deinit(&s->described);
    kernel_deinit(&s->kernel);
    free(s);
}

struct reader *rules_open(struct reader *from, struct catalog *catalog,
                          struct rules_options options) {
    struct rules_stage *s = NEW(struct rules_stage);
    *s = (struct rules_stage){
        {rules_read, rules_close},
        from,
        catalog,
        options,
        .newest_ts = INT64_MIN,
        .planner = {catalog, options.rules, options.skip_args, options.gives_raw_stacks, {catalog}},
        .owners = {&s->planner},
        .pairs = {catalog},
        .shortcuts = {&s->owners, &s->pairs, options.skip_names},
        .holder = {&s->pairs},
        .crossings = {catalog, &s->pairs},
        .code = {catalog},
        .spans = {catalog, &s->planner.values, &s->owners, &s->pairs, &s->code, options.skip_names,
                  options.use != RULES_MAKE},
        .scheduler = {catalog, &s->planner.values, &s->owners},
        .described = {catalog, &s->owners, &s->pairs, options.has_several_inputs},
        .kernel = {&s->spans, options.lacks_kernel_tables, options.is_live}};
    catalog_add_keeper(catalog, (struct keeper){s, mark, forget, is_releasing});
    return &s->reader;
}
