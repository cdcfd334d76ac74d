#include "pipeline/rules/spans.h"

#include "wire/functions.h"

static const struct diagnostic NO_THREADS = {
    "spans_without_threads", SEVERITY_DATA_LOSS,
    "the threads of spans, which the trace does not record"};

void spans_take_default_thread(struct spans *s, const struct plan *plan, struct event *event) {
    int64_t tid;
    if (event->thread || !value_integer(s->values, &plan->own[ATTR_DEFAULT_TID], &tid))
        return;
    event->thread = owners_thread(s->owners, event, NO_PID, tid);
}

// An event with no thread stays on the track of its stream.
static uint32_t home_track(struct spans *s, const struct event *raw) {
    return raw->thread ? catalog_thread_track(s->catalog, raw->thread) : raw->track;
}

static bool names_track(const struct plan *plan) {
    return plan->own[ATTR_TRACK].count || plan->own[ATTR_HANDLER].count;
}

// A key such as an address holds only within its process.
static uint64_t key_in(uint64_t key, uint32_t process) {
    return key ^ hash_word(process);
}

static bool holds_key(const struct spans *s, uint32_t process, uint64_t key, uint32_t scope) {
    return pairs_keyed_depth(s->pairs, key_in(key, process), scope);
}

// Gives the event's own process if it begins a span or has the key open, or else the last that has.
static uint32_t key_holder(struct spans *s, uint32_t own, uint64_t key, const struct event *made) {
    struct map *holders = &s->key_holders;
    uint64_t stack = key ^ hash_word(made->track), height = map_get(holders, stack, 0);
    while (height && !holds_key(s, map_get(holders, stack, height), key, made->track))
        map_put(holders, stack, height--, 0);
    uint32_t holder = own;
    if (made->kind == EVENT_BEGIN)
        map_put(holders, stack, ++height, own);
    else if (height && !holds_key(s, own, key, made->track))
        holder = map_get(holders, stack, height);
    if (made->kind == EVENT_END && height && map_get(holders, stack, height) == holder)
        map_put(holders, stack, height--, 0);
    map_put(holders, stack, 0, height);
    return holder;
}

static void choose_key(struct spans *s, const struct plan *plan, const struct event *raw,
                       struct event *made) {
    uint64_t key =
        hash_word(hash_text(value_text(s->values, &plan->own[ATTR_KEY])) ^ hash_word(plan->stem));
    uint32_t process = s->catalog->threads.at[raw->thread].process;
    made->flags |= EVENT_KEYED;
    made->track = owners_track(s->owners, (struct track){TRACK_KEYS}, raw);
    made->key = key_in(key, plan->crosses_processes ? key_holder(s, process, key, made) : process);
}

static void choose_track(struct spans *s, const struct plan *plan, const struct event *raw,
                         struct event *made) {
    if (plan->own[ATTR_KEY].count) {
        choose_key(s, plan, raw, made);
    } else if (plan->own[ATTR_HANDLER].count) {
        made->track = owners_track_of_handlers(
            s->owners, value_string(s->values, &plan->own[ATTR_HANDLER]), raw);
    } else if (plan->own[ATTR_TRACK].count) {
        struct track named = {TRACK_SPANS, value_string(s->values, &plan->own[ATTR_TRACK])};
        made->track = owners_track(s->owners, named, raw);
    } else {
        spans_take_default_thread(s, plan, made);
        made->track = owners_handler_track(s->owners, raw) ?: home_track(s, made);
    }
}

// A span may begin in a handler and end outside it, or the other way round; or only one of its two
// events may name a thread. So an end with nothing to close looks where the other would be.
static void follow_begin(struct spans *s, uint64_t key, const struct event *raw,
                         struct event *made) {
    uint32_t home = home_track(s, raw);
    if (made->kind == EVENT_BEGIN && made->track != home)
        map_put(&s->moved_begins, key, home, made->track);
    if (made->kind == EVENT_BEGIN)
        return;
    uint32_t other = made->track != home ? home : map_get(&s->moved_begins, key, home);
    if (other && !pairs_is_open(s->pairs, made->track, key) &&
        pairs_is_open(s->pairs, other, key)) {
        made->track = other;
        made->thread = s->catalog->tracks.at[other].thread;
    }
}

static void pair(struct spans *s, const struct plan *plan, const struct event *raw) {
    struct event *made = vec_last(&s->out->events);
    if (made->flags & EVENT_KEYED)
        return pairs_count_keyed(s->pairs, raw, made);
    uint64_t key = pair_key(plan->rule, plan->stem);
    const struct detail *frame = value_of(s->values, &plan->own[ATTR_FRAME]);
    if (frame)
        key = frame_key(key, frame->data->natural);
    if (plan->own[ATTR_HANDLER].count) {
        if (!plan->is_deferred)
            owners_follow_handler(s->owners, raw, made);
        vec_slot(&s->pairs->tracks, made->track)->is_of_one_cpu = raw->cpu != NO_CPU;
        s->pairs->tracks.at[made->track].cpu = raw->cpu;
    } else if (!names_track(plan) && !plan->is_deferred) {
        follow_begin(s, key, raw, made);
    }
    (plan->is_end ? pairs_end : pairs_begin)(s->pairs, key, raw, s->out);
}

static struct trace_id id_of(const struct spans *s, const binding *bound) {
    const struct detail *value = value_of(s->values, bound);
    return (struct trace_id){value ? value->data->natural : 0};
}

// Ids must be the first detail.
static void add_ids(struct spans *s, const struct plan *plan, const struct event *raw) {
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

static bool find_result(const struct spans *s, const struct plan *plan, int64_t *result) {
    if (value_integer(s->values, &plan->own[ATTR_RESULT], result))
        return true;
    const struct detail *number = value_of(s->values, &plan->own[ATTR_ERRNO]);
    *result = number ? error_in(&s->catalog->fields.at[number->field], number->data->integer) : 0;
    return number;
}

static uint32_t class_of(struct spans *s, const struct plan *plan, const struct event *raw) {
    const struct detail *function = value_of(s->values, &plan->own[ATTR_FUNCTION]);
    if (likely(!function))
        return planner_class(s->owners->planner, plan, raw);
    uint64_t address = function->data->natural;
    return loaded_code_class(s->code, raw, address, false)
               ?: loaded_code_await(s->code, raw, address,
                                    planner_class(s->owners->planner, plan, raw));
}

uint32_t spans_stack(struct spans *s, const struct plan *plan, const struct event *raw) {
    const struct detail *ip = value_of(s->values, &plan->ip);
    return ip ? loaded_code_stack(s->code, raw, ip->data->natural, plan->ip_is_call) : 0;
}

static struct event *start_made(struct spans *s, const struct plan *plan, const struct event *raw,
                                enum event_kind kind, bool will_grow) {
    struct event *made = will_grow ? batch_copy(s->out, raw) : batch_borrow(s->out, raw);
    made->kind = kind;
    made->key = 0;
    made->class = kind == EVENT_END || s->skip_names ? 0 : class_of(s, plan, raw);
    choose_track(s, plan, raw, made);
    return made;
}

// LTTng records no thread unless it is asked to, and then all of a program's spans share a stack.
static NOINLINE void note_missing_threads(struct spans *s, const struct event *raw) {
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

static void make_span_event(struct spans *s, const struct plan *plan, const struct event *raw) {
    int64_t result = 0;
    enum event_kind kind = plan_span_kind(plan);
    bool has_result = kind == EVENT_END && find_result(s, plan, &result);
    uint32_t stack = spans_stack(s, plan, raw);
    start_made(s, plan, raw, kind, result || stack);
    if (has_result)
        batch_set_result(s->out, result);
    if (kind != EVENT_END && (plan->own[ATTR_ID].count || plan->own[ATTR_PARENT].count))
        add_ids(s, plan, raw);
    if (stack)
        batch_add_word(s->out, FIELD_STACK, stack);
    if (kind != EVENT_INSTANT)
        pair(s, plan, raw);
    if (unlikely(plan->lacks_thread && !s->has_noted_threads))
        note_missing_threads(s, raw);
}

// One that does not say where it is from gets that from its `ip`, once there are symbols.
static uint32_t class_with_site(struct spans *s, const struct plan *plan, const struct event *raw,
                                uint32_t id) {
    struct event_class class = s->catalog->classes.at[id];
    const struct detail *ip = value_of(s->values, &plan->ip);
    int64_t line = 0;
    if (plan->own[ATTR_FILE].count) {
        value_integer(s->values, &plan->own[ATTR_LINE], &line);
        class.file = value_string(s->values, &plan->own[ATTR_FILE]);
        class.line = MIN(MAX(line, 0), UINT32_MAX);
        return catalog_class(s->catalog, class);
    }
    uint32_t caller = ip && !plan->own[ATTR_NAME].count
                          ? loaded_code_class(s->code, raw, ip->data->natural, plan->ip_is_call)
                          : 0;
    if (!caller)
        return id;
    SCOPED(free_string)
    char *name = format_string(CALL_PREFIX "%s",
                               catalog_text(s->catalog, s->catalog->classes.at[caller].name).at);
    class.name = catalog_name(s->catalog, text_of(name));
    class.file = s->catalog->classes.at[caller].file;
    return catalog_class(s->catalog, class);
}

static void make_log(struct spans *s, const struct plan *plan, const struct event *raw) {
    struct event *log = start_made(s, plan, raw, EVENT_LOG, false);
    log->details_size = 0;
    log->class = class_with_site(s, plan, raw, log->class);
    log->subtype = level_named(value_text(s->values, &plan->own[ATTR_LEVEL]));
    batch_add_text(s->out, FIELD_MESSAGE, value_text(s->values, &plan->own[ATTR_MESSAGE]));
}

static void make_flow(struct spans *s, const struct plan *plan, const struct event *raw) {
    int64_t step = FLOW_STEP;
    value_integer(s->values, &plan->own[ATTR_STEP], &step);
    struct event *flow = start_made(s, plan, raw, EVENT_FLOW, false);
    flow->subtype = step == FLOW_BEGIN || step == FLOW_END ? step : FLOW_STEP;
    flow->key = id_of(s, &plan->own[ATTR_ID]).low;
}

void spans_make(struct spans *s, const struct plan *plan, const struct event *raw,
                struct batch *out) {
    s->out = out;
    if (plan->kind == RULE_LOG)
        make_log(s, plan, raw);
    else if (plan->kind == RULE_FLOW)
        make_flow(s, plan, raw);
    else
        make_span_event(s, plan, raw);
}

void spans_forget(struct spans *s, const struct marks *marks) {
    map_keep_if(moved, &s->moved_begins, marks->tracks[moved->b] && marks->tracks[moved->value]);
}

void spans_deinit(struct spans *s) {
    map_deinit(&s->moved_begins);
    map_deinit(&s->key_holders);
}
