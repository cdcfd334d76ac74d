#include "pipeline/rules/described.h"

static const struct diagnostic DOUBTFUL_ROOTS = {
    "doubtful_roots", SEVERITY_INFO,
    "events whose parent, which stands as their root, never began or ended too long before"};

enum meaning {
    MEANS_PAYLOAD = 1,
    MEANS_HEADER,
    MEANS_NAME,
    MEANS_CATEGORY,
    MEANS_PARENT,    // so the ids are encoded as args (pipeline/as_args.h), and those of the header
                     // yield
    MEANS_DROPPED,   // how many events before this one libweft could not write
    MEANS_TRUNCATED, // how many of its texts it cut
    MEANINGS,
};

static const struct {
    const char *name;
    enum value_type type;
} OWN_FIELDS[MEANINGS] = {
    [MEANS_NAME] = {"weft_name", TYPE_STRING},
    [MEANS_CATEGORY] = {"weft_category", TYPE_STRING},
    [MEANS_PARENT] = {"weft_parent"},
    [MEANS_DROPPED] = {"weft_dropped", TYPE_UINT},
    [MEANS_TRUNCATED] = {"weft_truncated", TYPE_UINT},
};

// The event in hand.
struct described {
    const struct event *raw;
    enum event_role role;
    struct activity_mark mark;
    const struct detail *first[MEANINGS]; // or NULL
    struct batch *out;
};

static NOINLINE enum meaning learn_meaning(const struct catalog *catalog,
                                           const struct field *field) {
    struct text name = catalog_text(catalog, field->name);
    for (enum meaning meaning = MEANS_NAME; meaning < MEANINGS; meaning++)
        if (text_is(name, OWN_FIELDS[meaning].name) &&
            (meaning == MEANS_PARENT || field->type == OWN_FIELDS[meaning].type))
            return meaning;
    return field->scope == SCOPE_HEADER ? MEANS_HEADER : MEANS_PAYLOAD;
}

static enum meaning meaning_of(struct described_events *d, const struct detail *arg) {
    uint8_t *meaning = vec_slot(&d->meanings, arg->field);
    if (unlikely(!*meaning))
        *meaning = learn_meaning(d->catalog, &d->catalog->fields.at[arg->field]);
    return *meaning;
}

static struct activity_mark mark_of(const struct event *raw) {
    const struct detail *mark = event_find(raw, FIELD_ACTIVITY);
    struct activity_mark copy = {0};
    if (mark)
        memcpy(&copy, mark->data, sizeof copy);
    return copy;
}

bool described_is_edge(const struct event *raw) {
    struct activity_mark mark = mark_of(raw);
    return mark.step != ACTIVITY_GOES_ON && trace_id_is_set(mark.id);
}

// Names.

static struct event_class bare_class(struct described_events *d, uint32_t raw_class) {
    struct event_class *bare = vec_slot(&d->bare_classes, raw_class);
    if (unlikely(!bare->name)) {
        struct event_class raw = d->catalog->classes.at[raw_class];
        size_t prefix = catalog_text(d->catalog, raw.category).size + strlen(":");
        bare->name =
            catalog_intern(d->catalog, text_skip(catalog_text(d->catalog, raw.name), prefix));
        bare->category = raw.category;
    }
    return *bare;
}

static uint32_t class_for(struct described_events *d, const struct described *e) {
    const struct event_class *raw = &d->catalog->classes.at[e->raw->class];
    if (e->role == ROLE_FOREIGN)
        return catalog_class(d->catalog, (struct event_class){raw->name, raw->category});
    struct event_class class = bare_class(d, e->raw->class);
    if (e->first[MEANS_NAME])
        class.name = catalog_name(d->catalog, detail_text(e->first[MEANS_NAME]));
    if (e->first[MEANS_CATEGORY])
        class.category = catalog_name(d->catalog, detail_text(e->first[MEANS_CATEGORY]));
    return catalog_class(d->catalog, class);
}

// Spans.

static struct event *start_event(struct described_events *d, const struct described *e,
                                 enum event_kind kind) {
    struct event *made = batch_borrow(e->out, e->raw);
    made->kind = kind;
    made->key = made->details_size = 0;
    made->class = kind == EVENT_END ? 0 : class_for(d, e);
    return made;
}

// A span has its start's header. libweft's have none, as in its other recordings.
static void copy_args(struct described_events *d, const struct described *e, bool is_end) {
    event_each_arg (arg, e->raw) {
        enum meaning meaning = meaning_of(d, arg);
        bool is_kept = e->role == ROLE_FOREIGN
                           ? meaning != MEANS_HEADER || !is_end
                           : meaning == MEANS_PAYLOAD || meaning == MEANS_PARENT;
        if (is_kept)
            batch_copy_detail(e->out, arg);
    }
}

static struct event *add_span_event(struct described_events *d, const struct described *e,
                                    enum event_kind kind, const struct span_ids *ids) {
    struct event *made = start_event(d, e, kind);
    if (ids && !e->first[MEANS_PARENT])
        batch_add_ids(e->out, ids);
    copy_args(d, e, kind == EVENT_END);
    return made;
}

static uint32_t own_scope(struct described_events *d, const struct event *raw) {
    return owners_track(d->owners, (struct track){TRACK_KEYS}, raw);
}

static void make_async(struct event *made, uint32_t scope, struct trace_id id) {
    made->flags |= EVENT_KEYED;
    made->track = scope;
    made->key = activity_key(id);
}

static struct trace_id root_of(struct described_events *d, struct trace_id id) {
    return activities_late_root(&d->foreseen, activities_root(&d->activities, id));
}

// Scoped spans share their tracks with those of rules, and may have lost their stops.
static uint64_t scoped_key(const struct described_events *d, struct trace_id id) {
    return pair_key(d, activity_key(id));
}

static void add_start(struct described_events *d, const struct described *e) {
    struct span_ids ids = {e->mark.id, e->mark.related, .root = e->mark.id};
    bool has_id = trace_id_is_set(ids.id), has_parent = trace_id_is_set(ids.parent);
    if (has_parent && !e->first[MEANS_PARENT])
        ids.root = root_of(d, ids.parent);
    uint32_t scope = own_scope(d, e->raw);
    if (has_id)
        activities_start(&d->activities, &ids, scope);
    if (d->catalog->live.is_bounded)
        activities_bound(&d->activities);
    struct event *begin = add_span_event(d, e, EVENT_BEGIN, has_id ? &ids : NULL);
    if (has_parent && e->role == ROLE_FOREIGN)
        begin->flags |= EVENT_HAS_PARENT_FLOW;
    if (e->role == ROLE_SCOPED)
        pairs_begin(d->pairs, scoped_key(d, ids.id), e->raw, e->out);
    else
        make_async(begin, scope, ids.id);
}

static void add_instant(struct described_events *d, const struct described *e) {
    struct span_ids ids = {.parent = e->mark.id};
    bool is_in_span = trace_id_is_set(ids.parent) && !e->first[MEANS_PARENT];
    if (is_in_span)
        ids.root = root_of(d, ids.parent);
    add_span_event(d, e, EVENT_INSTANT, is_in_span ? &ids : NULL);
}

// The scope of a start that another input leaves open, or 0.
static uint32_t stop_elsewhere(struct described_events *d, const struct described *e) {
    uint32_t scope = activities_stop(&d->foreseen, e->mark.id);
    return scope && scope != own_scope(d, e->raw) ? scope : 0;
}

static void add_stop(struct described_events *d, const struct described *e) {
    uint32_t scope = activities_stop(&d->activities, e->mark.id) ?: stop_elsewhere(d, e);
    if (!scope && e->role == ROLE_FOREIGN)
        return add_instant(d, e);
    struct event *end = add_span_event(d, e, EVENT_END, NULL);
    if (e->role == ROLE_SCOPED)
        pairs_end(d->pairs, scoped_key(d, e->mark.id), e->raw, e->out);
    else
        make_async(end, scope ?: own_scope(d, e->raw), e->mark.id);
}

// The roles that are about a value.

static void add_flow(struct described_events *d, const struct described *e, uint64_t id) {
    struct event *flow = start_event(d, e, EVENT_FLOW);
    flow->key = id;
    flow->subtype = e->role == ROLE_FLOW_BEGIN ? FLOW_BEGIN
                    : e->role == ROLE_FLOW_END ? FLOW_END
                                               : FLOW_STEP;
}

static void give_name(struct described_events *d, const struct described *e, struct text text) {
    struct thread *thread = &d->catalog->threads.at[e->raw->thread];
    uint32_t name = catalog_intern(d->catalog, text);
    if (e->role == ROLE_THREAD_NAME && e->raw->thread)
        thread->name = *vec_slot(&d->thread_names, e->raw->thread) = name;
    else if (thread->process)
        d->catalog->processes.at[thread->process].name =
            *vec_slot(&d->process_names, thread->process) = name;
}

// False if the event has no such role, or no value that suits it.
static bool play_role(struct described_events *d, const struct described *e) {
    const struct detail *value = e->first[MEANS_PAYLOAD];
    enum value_type type = value ? d->catalog->fields.at[value->field].type : TYPE_NULL;
    if (e->role == ROLE_COUNTER && type >= TYPE_INT && type <= TYPE_REAL)
        owners_add_counter(d->owners, e->raw, class_for(d, e), NO_CPU, value, e->out);
    else if (e->role >= ROLE_FLOW_BEGIN && e->role <= ROLE_FLOW_END &&
             (type == TYPE_INT || type == TYPE_UINT))
        add_flow(d, e, value->data->natural);
    else if (e->role >= ROLE_THREAD_NAME && type == TYPE_STRING)
        give_name(d, e, detail_text(value));
    else
        return false;
    return true;
}

static void count_loss(struct described_events *d, const struct diagnostic *loss,
                       const struct detail *count) {
    if (unlikely(count))
        diagnostics_count(&d->catalog->diagnostics, loss, count->data->natural);
}

static void make(struct described_events *d, const struct event *raw, struct batch *out) {
    struct described e = {raw, d->catalog->classes.at[raw->class].role, mark_of(raw), .out = out};
    event_each_arg (arg, raw) {
        const struct detail **first = &e.first[meaning_of(d, arg)];
        *first = *first ?: arg;
    }
    if (e.role != ROLE_FOREIGN) {
        count_loss(d, &EVENTS_DROPPED, e.first[MEANS_DROPPED]);
        count_loss(d, &TEXTS_TRUNCATED, e.first[MEANS_TRUNCATED]);
    }
    if (play_role(d, &e))
        return;
    bool can_pair = trace_id_is_set(e.mark.id) || e.role == ROLE_SCOPED;
    if (can_pair && e.mark.step == ACTIVITY_STARTS)
        add_start(d, &e);
    else if (can_pair && e.mark.step == ACTIVITY_STOPS)
        add_stop(d, &e);
    else
        add_instant(d, &e);
}

// Several inputs.

static void foresee(struct described_events *d, const struct event *raw,
                    struct activity_mark mark) {
    struct span_ids ids = {mark.id, mark.related, .root = mark.id};
    if (mark.step == ACTIVITY_STOPS)
        return (void)activities_stop(&d->foreseen, mark.id);
    if (mark.step == ACTIVITY_GOES_ON)
        return activities_await(&d->foreseen, mark.id);
    if (trace_id_is_set(ids.parent)) {
        activities_await(&d->foreseen, ids.parent);
        ids.root = activities_root(&d->foreseen, ids.parent);
    }
    activities_start(&d->foreseen, &ids, own_scope(d, raw));
}

static void tape_waited(struct described_events *d) {
    tape_add(&d->waiting, &d->waited);
    batch_clear(&d->waited);
}

// libweft's events have their roots with them, and its scoped spans stay on their threads.
static bool must_wait(enum event_role role, struct activity_mark mark) {
    return trace_id_is_set(mark.id) &&
           (role == ROLE_FOREIGN || (role != ROLE_SCOPED && mark.step != ACTIVITY_GOES_ON));
}

void described_apply(struct described_events *d, const struct event *raw, struct batch *out) {
    if (!d->has_several_inputs || !must_wait(d->catalog->classes.at[raw->class].role, mark_of(raw)))
        return make(d, raw, out);
    foresee(d, raw, mark_of(raw));
    d->has_waiting = true;
    batch_copy(&d->waited, raw);
    if (batch_is_full(&d->waited))
        tape_waited(d);
}

static void count_doubtful_roots(struct described_events *d) {
    diagnostics_count(&d->catalog->diagnostics, &DOUBTFUL_ROOTS, d->activities.doubtful_roots);
    d->activities.doubtful_roots = 0;
}

bool described_flush(struct described_events *d, struct batch *out, struct error *err) {
    if (!d->played) {
        tape_waited(d);
        d->played = tape_play(&d->waiting);
    }
    if (!reader_next(d->played, &d->waited, err))
        return false;
    vec_each (raw, &d->waited.events)
        make(d, raw, out);
    count_doubtful_roots(d);
    d->has_waiting = !batch_is_end(&d->waited);
    out->goes_on = true;
    return true;
}

// The names that a program chose win over the kernel's, whenever those came.
void described_finish(struct described_events *d) {
    vec_each (name, &d->thread_names)
        if (*name)
            d->catalog->threads.at[name - d->thread_names.at].name = *name;
    vec_each (name, &d->process_names)
        if (*name)
            d->catalog->processes.at[name - d->process_names.at].name = *name;
    count_doubtful_roots(d);
}

// The scopes of activities are the owners' to mark. While following, no event waits.
void described_mark(struct described_events *d, struct marks *marks) {
    vec_each (name, &d->thread_names)
        marks->strings[*name] = true;
    vec_each (name, &d->process_names)
        marks->strings[*name] = true;
}

void described_forget(struct described_events *d, const struct marks *marks) {
    vec_each (name, &d->thread_names)
        *name = marks->threads[name - d->thread_names.at] ? *name : 0;
    vec_each (name, &d->process_names)
        *name = marks->processes[name - d->process_names.at] ? *name : 0;
    vec_deinit(&d->meanings);
    vec_deinit(&d->bare_classes);
}

void described_deinit(struct described_events *d) {
    activities_deinit(&d->activities);
    activities_deinit(&d->foreseen);
    reader_close(&d->played);
    tape_deinit(&d->waiting);
    batch_deinit(&d->waited);
    vec_deinit(&d->meanings);
    vec_deinit(&d->bare_classes);
    vec_deinit(&d->thread_names);
    vec_deinit(&d->process_names);
}
