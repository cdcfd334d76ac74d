// Track events in the terms of Chrome's JSON: phases, ids and their scopes.
#include "formats/perfetto/track_event.h"
#include "formats/v8_profiles.h"

static const struct diagnostic UNUSABLE_EVENTS = {
    "perfetto_unusable_legacy_events", SEVERITY_DATA_LOSS,
    "legacy events that lack the id, duration or thread that their phase needs",
    .takes_events = true};

struct legacy_event {
    const struct track_event *event;
    const struct pb_field *fields;
    struct event_class class;
    uint32_t thread, process;
    bool is_overridden; // its thread or process is not that of its track
};

static void find_owner(struct perfetto_decoder *d, struct legacy_event *legacy) {
    const struct pb_field *pid = &legacy->fields[LEGACY_PID_OVERRIDE],
                          *tid = &legacy->fields[LEGACY_TID_OVERRIDE];
    uint64_t uuid = track_event_uuid(d, legacy->event);
    uint32_t thread = uuid ? track_event_place(d, legacy->event).thread : 0;
    legacy->thread = thread ? thread : d->sequence->thread;
    legacy->process =
        uuid ? perfetto_uuid_process(d, uuid) : d->catalog->threads.at[legacy->thread].process;
    legacy->is_overridden = !uuid && (pid->tag || tid->tag);
    if (!legacy->is_overridden)
        return;
    if (pid->tag)
        legacy->process = perfetto_process(d, (int64_t)pid->value);
    int64_t process_pid = d->catalog->processes.at[legacy->process].pid;
    legacy->thread = tid->tag ? perfetto_thread(d, process_pid, (int64_t)tid->value) : 0;
}

static struct place process_place(struct perfetto_decoder *d, uint32_t process, uint32_t thread) {
    struct track track = {.kind = TRACK_SPANS, .process = process};
    return (struct place){perfetto_shared_track(d, USE_PLAIN, 0, track), thread};
}

static struct place place_of(struct perfetto_decoder *d, const struct legacy_event *legacy) {
    if (!legacy->is_overridden)
        return track_event_place(d, legacy->event);
    return legacy->thread ? perfetto_thread_place(d, legacy->thread)
                          : process_place(d, legacy->process, 0);
}

static void add_span(struct perfetto_decoder *d, const struct legacy_event *legacy,
                     struct place place, struct event head) {
    head.class = catalog_class(d->catalog, legacy->class);
    head.track = place.track;
    head.thread = place.thread;
    track_event_add_span(d, legacy->event, head);
}

static void add_complete(struct perfetto_decoder *d, const struct legacy_event *legacy) {
    int64_t dur = us_to_ns(legacy->fields[LEGACY_DURATION_US].value);
    if (dur < 0)
        return perfetto_count(d, &UNUSABLE_EVENTS);
    struct place place = place_of(d, legacy);
    d->catalog->tracks.at[place.track].rounding = us_to_ns(1);
    add_span(d, legacy, place, (struct event){.kind = EVENT_COMPLETE, .dur = dur});
}

static void add_instant(struct perfetto_decoder *d, const struct legacy_event *legacy) {
    uint64_t scope = legacy->fields[LEGACY_INSTANT_SCOPE].value;
    struct place place = scope == PB_SCOPE_GLOBAL ? process_place(d, 0, legacy->thread)
                         : scope == PB_SCOPE_PROCESS
                             ? process_place(d, legacy->process, legacy->thread)
                             : place_of(d, legacy);
    add_span(d, legacy, place, (struct event){.kind = EVENT_INSTANT});
}

// NULL if the event has none.
static const struct pb_field *id_of(const struct legacy_event *legacy) {
    static const uint8_t ID_FIELDS[] = {LEGACY_UNSCOPED_ID, LEGACY_GLOBAL_ID, LEGACY_LOCAL_ID};
    for (size_t i = 0; i < COUNT_OF(ID_FIELDS); i++)
        if (legacy->fields[ID_FIELDS[i]].tag)
            return &legacy->fields[ID_FIELDS[i]];
    return NULL;
}

// The process that an id is local to, or 0.
static uint32_t id_process(const struct legacy_event *legacy, const struct pb_field *id) {
    return id == &legacy->fields[LEGACY_LOCAL_ID] ? legacy->process : 0;
}

// A number for the names that an id is an id among, and its `id_scope`.
static uint32_t id_space(struct perfetto_decoder *d, const struct legacy_event *legacy,
                         uint32_t name, uint32_t category) {
    uint32_t scope = catalog_intern(d->catalog, legacy->fields[LEGACY_ID_SCOPE].bytes);
    uint32_t space = map_get(&d->id_spaces, pack_pair(name, category), scope);
    if (!space)
        map_put(&d->id_spaces, pack_pair(name, category), scope, space = ++d->id_space_count);
    if (d->catalog->live.is_swept)
        map_put(&d->id_space_uses, space, 0, ++d->catalog->live.uses);
    return space;
}

static void add_async(struct perfetto_decoder *d, const struct legacy_event *legacy,
                      enum event_kind kind, bool is_keyed_by_name) {
    const struct pb_field *id = id_of(legacy);
    if (!id)
        return perfetto_count(d, &UNUSABLE_EVENTS);
    uint32_t space = is_keyed_by_name ? id_space(d, legacy, legacy->class.name, 0)
                                      : id_space(d, legacy, 0, legacy->class.category);
    struct track scope = {.kind = TRACK_KEYS, .process = id_process(legacy, id)};
    struct event head = {.kind = kind, .key = id->value, .flags = EVENT_KEYED};
    if (kind == EVENT_END && legacy->class.name)
        head.flags |= EVENT_ENDS_BY_NAME;
    add_span(d, legacy,
             (struct place){perfetto_shared_track(d, USE_PLAIN, space, scope), legacy->thread},
             head);
}

static void add_flow(struct perfetto_decoder *d, const struct legacy_event *legacy,
                     enum flow_step step) {
    const struct pb_field *id = id_of(legacy);
    if (!id)
        return perfetto_count(d, &UNUSABLE_EVENTS);
    uint32_t space = id_space(d, legacy, legacy->class.name, legacy->class.category);
    struct place place = place_of(d, legacy);
    struct event *flow = batch_start(d->out, EVENT_FLOW, legacy->event->ts);
    flow->subtype = step;
    flow->flags = EVENT_GLOBAL_FLOW;
    flow->key =
        perfetto_flow_id(d, id->value + hash_word(pack_pair(space, id_process(legacy, id))));
    flow->class = catalog_class(d->catalog, legacy->class);
    flow->track = place.track;
    flow->thread = place.thread;
    perfetto_add_annotations(d, legacy->event->annotations);
    if (legacy->event->present & ~MODELLED_FIELDS)
        track_event_add_typed_args(d, legacy->event->message);
}

// Such as a snapshot of an object.
static void add_other(struct perfetto_decoder *d, const struct legacy_event *legacy) {
    track_event_add_other(d, legacy->event, legacy->thread, legacy->process);
    if (d->request.skip_args)
        return;
    struct arg_key key = {catalog_intern(d->catalog, text_of("phase")),
                          catalog_intern(d->catalog, text_of("legacy_event"))};
    perfetto_add_text(d, key, TYPE_STRING,
                      (struct text){&(char){(char)legacy->fields[LEGACY_PHASE].value}, 1});
    key.name = catalog_intern(d->catalog, text_of("id"));
    if (id_of(legacy))
        perfetto_add_word(d, key, TYPE_UINT, id_of(legacy)->value);
}

static void apply_metadata(struct perfetto_decoder *d, const struct legacy_event *legacy) {
    struct text what = catalog_text(d->catalog, legacy->class.name);
    bool names_thread = text_is(what, "thread_name");
    if (!names_thread && !text_is(what, "process_name"))
        return add_other(d, legacy);
    uint32_t name =
        catalog_intern(d->catalog, perfetto_annotation_text(d, legacy->event->annotations));
    if (!(names_thread ? legacy->thread : legacy->process))
        perfetto_count(d, &UNUSABLE_EVENTS);
    else if (names_thread)
        perfetto_name_thread(d, legacy->thread, name, NAMED_BY_DESCRIPTOR, 0);
    else if (name)
        d->catalog->processes.at[legacy->process].name = name;
}

static void decode_phase(struct perfetto_decoder *d, const struct legacy_event *legacy,
                         uint64_t phase) {
    switch (phase) {
    case 'B':
        return add_span(d, legacy, place_of(d, legacy), (struct event){.kind = EVENT_BEGIN});
    case 'E':
        return add_span(d, legacy, place_of(d, legacy), (struct event){.kind = EVENT_END});
    case 'X':
        return add_complete(d, legacy);
    case 'i':
    case 'I':
    case 'R':
        return add_instant(d, legacy);
    case 'b':
    case 'S':
        return add_async(d, legacy, EVENT_BEGIN, phase == 'S');
    case 'e':
    case 'F':
        return add_async(d, legacy, EVENT_END, phase == 'F');
    case 'n':
    case 'T':
    case 'p':
        return add_async(d, legacy, EVENT_INSTANT, phase != 'n');
    case 's':
        return add_flow(d, legacy, FLOW_BEGIN);
    case 't':
        return add_flow(d, legacy, FLOW_STEP);
    case 'f':
        return add_flow(d, legacy,
                        legacy->fields[LEGACY_BIND_TO_ENCLOSING].value ? FLOW_BRANCH
                                                                       : FLOW_BRANCH_NEXT);
    case 'P':
        if (!v8_is_event_name(catalog_text(d->catalog, legacy->class.name)))
            return add_other(d, legacy);
        return perfetto_decode_v8_event(d, legacy->event, legacy->class.name, legacy->thread,
                                        id_of(legacy) ? id_of(legacy)->value : 0);
    case 'M':
        return apply_metadata(d, legacy);
    default:
        return add_other(d, legacy);
    }
}

void perfetto_decode_legacy_event(struct perfetto_decoder *d, struct track_event event) {
    static const uint8_t STEPS[] = {
        [PB_FLOW_IN] = FLOW_BRANCH, [PB_FLOW_OUT] = FLOW_BEGIN, [PB_FLOW_BOTH] = FLOW_STEP};
    INDEX_FIELDS(d, fields, track_event_field(d, &event, PB_BYTES(TRACK_EVENT_LEGACY)).bytes,
                 LEGACY_TID_OVERRIDE);
    if (!event.name_iid)
        event.name_iid = fields[LEGACY_NAME_IID].value;
    uint64_t direction = fields[LEGACY_FLOW_DIRECTION].value;
    struct flow_link binding = {perfetto_flow_id(d, fields[LEGACY_BIND_ID].value)};
    if (fields[LEGACY_BIND_ID].tag && direction && direction < COUNT_OF(STEPS)) {
        binding.step = STEPS[direction];
        event.binding = &binding;
    }
    if (fields[LEGACY_PHASE].value == 'X' && fields[LEGACY_THREAD_DURATION_US].tag)
        event.thread_time.dur = us_to_ns(fields[LEGACY_THREAD_DURATION_US].value);
    struct legacy_event legacy = {&event, fields};
    find_owner(d, &legacy);
    if (!fields[LEGACY_PHASE].tag)
        return track_event_add_typed(d, &event, place_of(d, &legacy));
    legacy.class = track_event_class(d, &event);
    decode_phase(d, &legacy, fields[LEGACY_PHASE].value);
}
