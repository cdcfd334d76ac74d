#include "model/ids.h"
#include "model/names.h"
#include "pipeline/as_args.h"

const char *const ENCODED_NAMES[ENCODED_KINDS] = {
    [ENCODED_ID] = "weft_id",
    [ENCODED_PARENT] = "weft_parent",
    [ENCODED_ROOT] = "weft_root",
    [ENCODED_RESULT] = "weft_result",
    [ENCODED_UNFINISHED] = "weft_unfinished",
    [ENCODED_LEVEL] = "weft_level",
    [ENCODED_MESSAGE] = "weft_message",
    [ENCODED_FILE] = "weft_file",
    [ENCODED_LINE] = "weft_line",
    [ENCODED_TRACK] = "weft_track",
    [ENCODED_OWNER] = "weft_owner",
    [ENCODED_NAME] = "weft_name",
    [ENCODED_CATEGORY] = "weft_category",
    [ENCODED_THREAD_TS] = "weft_thread_ts",
    [ENCODED_THREAD_DUR] = "weft_thread_dur",
    [ENCODED_THREAD_END] = "weft_thread_end",
    [ENCODED_AWAITED] = "weft_awaited",
};

struct encoded_track {
    uint32_t depth;
    bool needs_name; // a reader would name it after its outermost span, which is called otherwise
};

struct arg_encoder {
    struct reader reader;
    struct reader *from;
    struct catalog *catalog;
    unsigned features;
    struct batch in, *out;
    struct buffer text;
    uint32_t fields[ENCODED_KINDS][VALUE_TYPES];
    VEC(struct encoded_track) tracks;
    uint32_t log_track;      // for those with no thread
    struct map flow_classes; // of each id's last begin
};

static uint32_t field_of(struct arg_encoder *s, enum encoded what, enum value_type type) {
    uint32_t *field = &s->fields[what][type];
    if (unlikely(!*field))
        *field = catalog_field(
            s->catalog,
            (struct field){catalog_intern(s->catalog, text_of(ENCODED_NAMES[what])), type});
    return *field;
}

static void add_integer(struct arg_encoder *s, enum encoded what, int64_t value) {
    batch_add_word(s->out, field_of(s, what, TYPE_INT), value);
}

static void add_text(struct arg_encoder *s, enum encoded what, struct text text) {
    batch_add_text(s->out, field_of(s, what, TYPE_STRING), text);
}

static void add_id(struct arg_encoder *s, enum encoded what, struct trace_id id) {
    if (id.high == 0)
        return add_integer(s, what, (int64_t)id.low);
    s->text.count = 0;
    trace_id_format(&s->text, id);
    add_text(s, what, buffer_text(&s->text));
}

static void encode_log(struct arg_encoder *s, const struct event *log) {
    struct event_class class = s->catalog->classes.at[log->class];
    uint32_t name = class.name;
    class.name = catalog_intern(s->catalog, text_of("log"));
    if (!log->track && !s->log_track)
        s->log_track = catalog_add(&s->catalog->tracks, .kind = TRACK_SPANS, .name = class.name);
    struct event *instant = vec_last(&s->out->events);
    instant->kind = EVENT_INSTANT;
    instant->class = catalog_class(s->catalog, class);
    instant->track = log->track ? log->track : s->log_track;
    add_text(s, ENCODED_MESSAGE, event_text(log, FIELD_MESSAGE));
    if (name)
        add_text(s, ENCODED_NAME, catalog_text(s->catalog, name));
    if (log->subtype)
        add_text(s, ENCODED_LEVEL, text_of(log_level_name(log->subtype)));
}

static void encode_identity(struct arg_encoder *s, const struct event *event) {
    const struct span_ids *ids = event_ids(event);
    if (ids && event_has_own_id(event))
        add_id(s, ENCODED_ID, ids->id);
    if (ids)
        add_id(s, ENCODED_PARENT, ids->parent);
    if (ids && trace_id_is_set(ids->root))
        add_id(s, ENCODED_ROOT, ids->root);
    if (event->flags & EVENT_HAS_RESULT)
        add_integer(s, ENCODED_RESULT, event_result(event));
    if (event->flags & EVENT_UNFINISHED)
        batch_add_word(s->out, field_of(s, ENCODED_UNFINISHED, TYPE_BOOL), true);
    if (event->kind == EVENT_LOG)
        encode_log(s, event);
}

// As a text, since FXT's reader skips all numbers for a consumer that wants no arguments.
static void encode_awaited(struct arg_encoder *s, const struct event *end) {
    s->text.count = 0;
    buffer_add_int(&s->text, event_awaited(end));
    add_text(s, ENCODED_AWAITED, buffer_text(&s->text));
}

static void encode_site(struct arg_encoder *s, struct event_class class) {
    if (class.file)
        add_text(s, ENCODED_FILE, catalog_text(s->catalog, class.file));
    if (class.line)
        add_integer(s, ENCODED_LINE, class.line);
}

static void encode_thread_time(struct arg_encoder *s, const struct event *event) {
    struct thread_cpu_time time = detail_thread_time(event_thread_time(event));
    add_integer(s, event->kind == EVENT_END ? ENCODED_THREAD_END : ENCODED_THREAD_TS, time.ts);
    if (time.dur != NO_THREAD_TIME)
        add_integer(s, ENCODED_THREAD_DUR, time.dur);
}

static void encode_track(struct arg_encoder *s, const struct event *event) {
    const struct track *track = &s->catalog->tracks.at[event->track];
    struct encoded_track *state = vec_slot(&s->tracks, event->track);
    if (state->depth == 0)
        state->needs_name =
            track->name != (track->thread ? 0 : s->catalog->classes.at[event->class].name);
    state->depth += (event->kind == EVENT_BEGIN) - (event->kind == EVENT_END);
    if (state->needs_name)
        add_text(s, ENCODED_TRACK, catalog_text(s->catalog, track->name));
    if (track->thread || !track->process)
        add_text(s, ENCODED_OWNER, text_of(track->thread ? OWNER_THREAD : OWNER_NONE));
}

static void encode_flow_name(struct arg_encoder *s, const struct event *flow) {
    if (flow->subtype == FLOW_BEGIN)
        map_put(&s->flow_classes, flow->key, 0, flow->class + 1);
    uint32_t known = map_get(&s->flow_classes, flow->key, 0);
    if (!known)
        return;
    struct event_class own = s->catalog->classes.at[flow->class],
                       whole = s->catalog->classes.at[known - 1];
    vec_last(&s->out->events)->class = known - 1;
    if (own.name != whole.name)
        add_text(s, ENCODED_NAME, catalog_text(s->catalog, own.name));
    if (own.category != whole.category)
        add_text(s, ENCODED_CATEGORY, catalog_text(s->catalog, own.category));
}

static bool lacks_flow_name(const struct arg_encoder *s, const struct event *event) {
    return event->kind == EVENT_FLOW && s->features & NAMES_WHOLE_FLOWS;
}

static bool lacks_identity(const struct arg_encoder *s, const struct event *event) {
    return !(s->features & HOLDS_IDS) && (event_ids(event) || event->kind == EVENT_LOG ||
                                          event->flags & (EVENT_HAS_RESULT | EVENT_UNFINISHED));
}

static bool lacks_site(const struct arg_encoder *s, const struct event *event) {
    const struct event_class *class = &s->catalog->classes.at[event->class];
    return !(s->features & HOLDS_SITES) && event->kind != EVENT_END && (class->file || class->line);
}

static bool lacks_track(const struct arg_encoder *s, const struct event *event) {
    return !(s->features & HOLDS_TRACKS) && event->kind != EVENT_LOG &&
           !catalog_is_threads_own(s->catalog, event->track);
}

// OpenTelemetry's reader finds it anew.
static bool lacks_awaited(const struct arg_encoder *s, const struct event *event) {
    return event->kind == EVENT_END && event_awaited(event) && !(s->features & HOLDS_RESOURCES);
}

static ALWAYS_INLINE bool needs_encoding(const struct arg_encoder *s, const struct event *event) {
    if (unlikely(event->kind == EVENT_FLOW))
        return lacks_flow_name(s, event) || lacks_site(s, event);
    return (event->kind <= EVENT_INSTANT || event->kind == EVENT_LOG) &&
           (lacks_identity(s, event) || lacks_site(s, event) || lacks_track(s, event) ||
            lacks_awaited(s, event) || event_thread_time(event));
}

static void encode(struct arg_encoder *s, const struct event *event) {
    batch_copy(s->out, event);
    if (lacks_identity(s, event))
        encode_identity(s, event);
    if (lacks_site(s, event))
        encode_site(s, s->catalog->classes.at[event->class]);
    if (lacks_track(s, event))
        encode_track(s, event);
    if (event_thread_time(event))
        encode_thread_time(s, event);
    if (lacks_flow_name(s, event))
        encode_flow_name(s, event);
    if (lacks_awaited(s, event))
        encode_awaited(s, event);
}

static bool encoder_read(struct reader *reader, struct batch *out, struct error *err) {
    struct arg_encoder *s = (struct arg_encoder *)reader;
    if (!reader_next(s->from, out, err))
        return false;
    bool is_needed = false;
    vec_each (event, &out->events)
        is_needed |= needs_encoding(s, event);
    if (!is_needed)
        return true;
    batch_hand_over(out, &s->in);
    s->out = out;
    vec_each (event, &s->in.events) {
        if (needs_encoding(s, event))
            encode(s, event);
        else
            batch_borrow(out, event);
    }
    return true;
}

static void encoder_close(struct reader *reader) {
    struct arg_encoder *s = (struct arg_encoder *)reader;
    reader_close(&s->from);
    batch_deinit(&s->in);
    buffer_deinit(&s->text);
    vec_deinit(&s->tracks);
    map_deinit(&s->flow_classes);
    free(s);
}

struct reader *encode_as_args_open(struct reader *from, struct catalog *catalog,
                                   unsigned features) {
    struct arg_encoder *s = NEW(struct arg_encoder);
    *s = (struct arg_encoder){{encoder_read, encoder_close}, from, catalog, features};
    return &s->reader;
}
