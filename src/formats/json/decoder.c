#include "formats/json/decoder.h"

#include "formats/json/unmodelled.h"
#include "formats/lost_events.h"

static_assert((int)JSON_MAX_DEPTH <= MAX_ARG_DEPTH, "the scanner bounds the arguments' depth");

static const struct diagnostic OTHER_MEMBERS = {
    "json_other_members", SEVERITY_SKIPPED,
    "members of events or of the file that weft has no use for, such as cname and otherData"};
static const struct diagnostic OTHER_METADATA = {"json_other_metadata", SEVERITY_SKIPPED,
                                                 "metadata events that name no process or thread"};
static const struct diagnostic ODD_COUNTERS = {"json_non_numeric_counters", SEVERITY_DATA_LOSS,
                                               "values of counter events that are not numbers"};
static const struct diagnostic WITHOUT_ID = {"json_events_without_id", SEVERITY_DATA_LOSS,
                                             "async and flow events that have no id",
                                             .takes_events = true};
static const struct diagnostic HUGE_INTEGERS = {"json_huge_integers", SEVERITY_DATA_LOSS,
                                                "exact values of integers of more than 64 bits"};
static const struct diagnostic VALUES_LEFT_OUT = {
    "json_values_left_out", SEVERITY_DATA_LOSS,
    "values that are nested too deeply, or follow the first million of one event"};
static const struct diagnostic LONE_BACKSLASHES = {"json_lone_backslashes", SEVERITY_INFO,
                                                   "backslashes that escape nothing, and are kept"};

static const struct diagnostic CONTROL_BYTES = {
    "json_control_bytes", SEVERITY_INFO,
    "control bytes in strings that are not escaped, and are kept"};
static const struct diagnostic HALF_PAIRS = {"json_half_surrogate_pairs", SEVERITY_DATA_LOSS,
                                             "halves of surrogate pairs, which become U+FFFD"};

// One record on its way to a batch.
struct decoding {
    struct json_decoder *decoder;
    const struct json_record *record;
    const struct json_value *args; // NULL if it has none
    struct batch *out;
};

// Arguments.

// The type of a value, and its word if it has one.
static ALWAYS_INLINE enum value_type convert(struct json_decoder *d, const struct json_value *value,
                                             union detail_word *word) {
    bool is_unsigned;
    switch (value->type) {
    case JSON_INTEGER:
        if (likely(value->text.size <= sizeof(uint64_t) &&
                   leading_digits(load_le64(value->text.at)) == value->text.size)) {
            word->natural = value_of_digits(load_le64(value->text.at), value->text.size);
            return TYPE_INT;
        }
        if (likely(json_integer(value->text, &word->natural, &is_unsigned)))
            return is_unsigned ? TYPE_UINT : TYPE_INT;
        diagnostics_count(&d->tallies, &HUGE_INTEGERS, 1);
        __attribute__((fallthrough));
    case JSON_REAL:
        json_real(value->text, &word->real);
        return TYPE_REAL;
    case JSON_FALSE:
    case JSON_TRUE:
        word->natural = value->type == JSON_TRUE;
        return TYPE_BOOL;
    case JSON_STRING:
        return TYPE_STRING;
    case JSON_OBJECT:
        return TYPE_STRUCT;
    case JSON_ARRAY:
        return TYPE_ARRAY;
    default:
        return TYPE_NULL;
    }
}

enum arg_place { OUTERMOST, IN_OBJECT, IN_ARRAY };

static void add_tree(struct json_decoder *d, const struct json_value *tree, uint32_t field,
                     struct batch *out);

static ALWAYS_INLINE void add_arg(struct json_decoder *d, const struct json_value *value,
                                  enum arg_place place, uint32_t *before, struct batch *out) {
    union detail_word word = {0};
    enum value_type type = convert(d, value, &word);
    uint32_t field = place == IN_ARRAY ? json_element_field(&d->lookup, type)
                                       : json_next_field(&d->lookup, before, value->name, type,
                                                         place == OUTERMOST);
    if (type == TYPE_STRING)
        batch_add_text(out, field, value->text);
    else if (type == TYPE_NULL)
        batch_add_detail(out, field, 0);
    else if (type < TYPE_STRUCT)
        batch_add_word(out, field, word.natural);
    else
        add_tree(d, value, field, out);
}

// The scanner has bounded the depth.
static void add_tree(struct json_decoder *d, const struct json_value *tree, uint32_t field,
                     struct batch *out) {
    size_t start = batch_open_tree(out, field);
    json_each_child (child, tree) {
        if (tree->type == JSON_ARRAY)
            add_arg(d, child, IN_ARRAY, &field, out);
        else
            add_arg(d, child, IN_OBJECT, &field, out);
    }
    batch_close_tree(out, start);
}

static NOINLINE void add_args(const struct decoding *c) {
    uint32_t before = 0;
    json_each_child (arg, c->args)
        if (!c->decoder->lookup.request.skip_args || is_encoded_arg_name(arg->name))
            add_arg(c->decoder, arg, OUTERMOST, &before, c->out);
}

// Ids.

static uint64_t mix(uint64_t hash, uint64_t word) {
    return hash_word(hash_word(hash) + word);
}

// Chrome writes one flow's id both as a number and as a string in hex.
static uint64_t hash_flow_id(struct text id) {
    uint64_t number;
    if (text_starts_with(id, "0x")) {
        char *end;
        number = strtoull(id.at, &end, 16);
        if (end == id.at + id.size && number != UINT64_MAX)
            return number;
    }
    bool is_number =
        json_number_form(id) == FORM_INTEGER && json_integer(id, &number, &(bool){false});
    return is_number ? number : hash_text(id);
}

// `space` sets the flows apart that may have the same id.
static uint64_t flow_id(const struct decoding *c, enum json_member member, uint64_t space) {
    return mix(mix(c->decoder->lookup.request.source, space),
               hash_flow_id(record_text(c->record, member)));
}

static bool is_set(const struct json_record *record, enum json_member member) {
    struct text text = record_text(record, member);
    return text_is(text, "true") || text_is(text, "1");
}

static NOINLINE void add_binding(const struct decoding *c) {
    bool goes_in = is_set(c->record, MEMBER_FLOW_IN), goes_out = is_set(c->record, MEMBER_FLOW_OUT);
    enum flow_step step = !goes_in ? FLOW_BEGIN : goes_out ? FLOW_STEP : FLOW_BRANCH;
    if (goes_in || goes_out)
        batch_add_flow(c->out, (struct flow_link){flow_id(c, MEMBER_BIND_ID, 0), step});
    else
        c->decoder->other_members++;
}

static bool has_id(const struct decoding *c) {
    if (!record_has(c->record, MEMBER_ID))
        diagnostics_count(&c->decoder->tallies, &WITHOUT_ID, 1);
    return record_has(c->record, MEMBER_ID);
}

// Events.

static ALWAYS_INLINE struct event *add_event(const struct decoding *c, enum event_kind kind,
                                             struct cached owner) {
    uint32_t class = json_class(&c->decoder->lookup, c->record);
    struct event *event = batch_start(c->out, kind, c->record->ts);
    event->class = class;
    event->thread = owner.thread;
    event->track = owner.id;
    return event;
}

static int64_t thread_time_in(const struct decoding *c, enum json_member member) {
    int64_t ns;
    if (!record_has(c->record, member))
        return NO_THREAD_TIME;
    if (json_nanoseconds(c->record->members[member].text, &ns) && ns >= 0)
        return ns;
    c->decoder->other_members++;
    return NO_THREAD_TIME;
}

static NOINLINE void add_thread_time(const struct decoding *c, enum event_kind kind) {
    struct thread_cpu_time time = {thread_time_in(c, MEMBER_TTS),
                                   kind == EVENT_COMPLETE ? thread_time_in(c, MEMBER_TDUR)
                                                          : NO_THREAD_TIME};
    if (time.ts != NO_THREAD_TIME && !c->decoder->lookup.request.skip_args)
        batch_add_thread_time(c->out, time);
}

static ALWAYS_INLINE struct event *add_span(const struct decoding *c, enum event_kind kind,
                                            enum json_scope scope) {
    struct event *event = add_event(c, kind, json_owner(&c->decoder->lookup, c->record, scope));
    // A span of no one thread may begin on one thread's clock and end on another's.
    if (record_has(c->record, MEMBER_TTS) && scope == SCOPE_THREAD_SPANS)
        add_thread_time(c, kind);
    if (c->args)
        add_args(c);
    if (unlikely(record_has(c->record, MEMBER_BIND_ID)))
        add_binding(c);
    return event;
}

static const char *add_complete(const struct decoding *c) {
    // Chrome leaves the duration out of a span that was still open.
    bool has_ended = record_has(c->record, MEMBER_DUR);
    if (unlikely(c->record->bad_times))
        return "an event's dur is not a number of microseconds that weft can hold";
    if (unlikely(has_ended && c->record->dur < 0))
        return "a complete event ends before it begins";
    struct event *event = add_span(c, has_ended ? EVENT_COMPLETE : EVENT_BEGIN, SCOPE_THREAD_SPANS);
    event->dur = has_ended ? c->record->dur : 0;
    event->flags |= has_ended ? 0 : EVENT_ENDLESS;
    c->decoder->has_completes |= has_ended;
    json_precision_add(&c->decoder->precision, event->ts, event->dur);
    return NULL;
}

static void add_instant(const struct decoding *c) {
    struct text scope = record_text(c->record, MEMBER_S);
    add_span(c, EVENT_INSTANT,
             text_is(scope, "g")   ? SCOPE_GLOBAL_INSTANTS
             : text_is(scope, "p") ? SCOPE_PROCESS_INSTANTS
                                   : SCOPE_THREAD_SPANS);
}

// The ids of b, n and e are ids within a category, and those of the older phases within a name.
static void add_async(const struct decoding *c, enum event_kind kind, enum json_member space) {
    if (!has_id(c))
        return;
    struct event *event = add_span(c, kind, json_async_scope(c->record));
    event->key = mix(hash_text(record_text(c->record, space)) + space,
                     hash_text(record_text(c->record, MEMBER_ID)));
    if (record_text(c->record, MEMBER_SCOPE).size)
        event->key = mix(event->key, hash_text(record_text(c->record, MEMBER_SCOPE)));
    event->flags |= EVENT_KEYED;
    if (kind == EVENT_END && record_text(c->record, MEMBER_NAME).size)
        event->flags |= EVENT_ENDS_BY_NAME;
}

// Not by the catalog's ids, since those differ from one piece's decoder to the next.
static uint64_t flow_space(const struct json_record *record) {
    uint64_t space = mix(hash_text(record_text(record, MEMBER_CAT)),
                         hash_text(record_text(record, MEMBER_NAME)));
    return record->is_id_local ? mix(space, hash_flow_id(record_text(record, MEMBER_PID)) + 1)
                               : space;
}

static void add_flow(const struct decoding *c, enum flow_step step) {
    if (!has_id(c))
        return;
    struct cached owner = json_owner(&c->decoder->lookup, c->record, SCOPE_THREAD_SPANS);
    struct event *event = add_event(c, EVENT_FLOW, owner);
    event->subtype = step;
    event->flags = EVENT_GLOBAL_FLOW;
    event->key = flow_id(c, MEMBER_ID, flow_space(c->record));
    if (c->args)
        add_args(c);
}

static void add_counters(const struct decoding *c) {
    struct json_lookup *lookup = &c->decoder->lookup;
    if (!c->args || c->args->descendants == 0)
        return diagnostics_count(&c->decoder->tallies, &ODD_COUNTERS, 1);
    struct cached owner = json_owner(
        lookup, c->record, record_has(c->record, MEMBER_TID) ? SCOPE_THREAD : SCOPE_PROCESS);
    json_each_child (series, c->args) {
        double value;
        if (!json_real(series->text, &value)) {
            diagnostics_count(&c->decoder->tallies, &ODD_COUNTERS, 1);
            continue;
        }
        struct event *event = add_event(c, EVENT_COUNTER, owner);
        event->value = value;
        event->track =
            json_counter_track(lookup, c->record, event->class, owner.process, series->name);
    }
}

static struct text given_arg(const struct json_value *args, const char *key) {
    struct text value = {0};
    if (args)
        json_each_child (arg, args)
            if (text_is(arg->name, key) && arg->type != JSON_NULL)
                value = arg->text;
    return value;
}

static void take_labels(const struct decoding *c) {
    struct json_lookup *lookup = &c->decoder->lookup;
    uint32_t process = json_owner(lookup, c->record, SCOPE_PROCESS).process;
    struct catalog *catalog = lookup->request.catalog;
    catalog->processes.at[process].labels = catalog_intern(catalog, given_arg(c->args, "labels"));
}

static void take_metadata(const struct decoding *c) {
    struct json_lookup *lookup = &c->decoder->lookup;
    struct text what = record_text(c->record, MEMBER_NAME), name = given_arg(c->args, "name");
    const struct diagnostic *kept = kept_under(what);
    double count;
    if (kept && json_real(given_arg(c->args, "count"), &count) && count >= 0 && count < 0x1p63)
        return diagnostics_count(&c->decoder->tallies, kept, (uint64_t)count);
    if (text_is(what, "process_labels"))
        return take_labels(c);
    bool is_thread = text_is(what, "thread_name");
    struct text cmdline = is_thread ? (struct text){0} : given_arg(c->args, "cmdline");
    if ((name.size == 0 && cmdline.size == 0) || !(is_thread || text_is(what, "process_name")))
        return diagnostics_count(&c->decoder->tallies, &OTHER_METADATA, 1);
    struct cached owner = json_owner(lookup, c->record, is_thread ? SCOPE_THREAD : SCOPE_PROCESS);
    struct catalog *catalog = lookup->request.catalog;
    if (is_thread)
        catalog->threads.at[owner.thread].name = catalog_intern(catalog, name);
    else if (name.size)
        catalog->processes.at[owner.process].name = catalog_intern(catalog, name);
    if (cmdline.size)
        catalog->processes.at[owner.process].cmdline = catalog_intern(catalog, cmdline);
}

// Phases.

static bool has_time(const struct json_record *record) {
    return (record->present & ~record->bad_times) >> MEMBER_TS & 1;
}

static const char *decode_without_time(const struct decoding *c, char phase) {
    if (c->record->phase == SAMPLE_PHASE)
        return NULL;
    if (phase == 'M')
        take_metadata(c);
    else if (!phase || !strchr("BEXiIRbneSTpFstfC", phase))
        diagnostics_count(&c->decoder->tallies, json_unmodelled_phase(phase), 1);
    else if (record_has(c->record, MEMBER_TS))
        return "an event's ts is not a number of microseconds that weft can hold";
    else
        return "an event has no ts";
    return NULL;
}

static NOINLINE const char *decode_other(const struct decoding *c, char phase) {
    if (!record_has(c->record, MEMBER_PH))
        return c->record->present || c->record->other_members ? "an event has no ph" : NULL;
    switch (has_time(c->record) ? phase : 0) {
    case 'X':
        return add_complete(c);
    case 'i':
    case 'I':
    case 'R':
        add_instant(c);
        return NULL;
    case 'b':
    case 'n':
    case 'e':
        add_async(c,
                  phase == 'b'   ? EVENT_BEGIN
                  : phase == 'e' ? EVENT_END
                                 : EVENT_INSTANT,
                  MEMBER_CAT);
        return NULL;
    case 'S':
    case 'T':
    case 'p':
    case 'F':
        add_async(c,
                  phase == 'S'   ? EVENT_BEGIN
                  : phase == 'F' ? EVENT_END
                                 : EVENT_INSTANT,
                  MEMBER_NAME);
        return NULL;
    case 's':
    case 't':
        add_flow(c, phase == 's' ? FLOW_BEGIN : FLOW_STEP);
        return NULL;
    case 'f':
        add_flow(c,
                 text_is(record_text(c->record, MEMBER_BP), "e") ? FLOW_BRANCH : FLOW_BRANCH_NEXT);
        return NULL;
    case 'C':
        add_counters(c);
        return NULL;
    default:
        return decode_without_time(c, phase);
    }
}

static COLD void count_repairs(struct json_decoder *d, const struct json_scanner *s) {
    diagnostics_count(&d->tallies, &VALUES_LEFT_OUT, s->values_left_out);
    diagnostics_count(&d->tallies, &LONE_BACKSLASHES, s->repairs.lone_backslashes);
    diagnostics_count(&d->tallies, &CONTROL_BYTES, s->repairs.control_bytes);
    diagnostics_count(&d->tallies, &HALF_PAIRS, s->repairs.half_pairs);
}

const char *json_decode(struct json_decoder *d, const struct json_scanner *s,
                        const struct json_record *record, struct batch *out) {
    const struct decoding *c = &(struct decoding){
        d, record, record_has(record, MEMBER_ARGS) ? &s->values.at[record->args] : NULL, out};
    d->other_members += record->other_members;
    if (unlikely(s->values_left_out | s->repairs.lone_backslashes | s->repairs.control_bytes |
                 s->repairs.half_pairs)) {
        if (record->is_torn && s->repairs.control_bytes)
            return "a line of other text is inside an event";
        count_repairs(d, s);
    }
    char phase = record->phase;
    if ((phase != 'B' && phase != 'E') || unlikely(!has_time(record)))
        return decode_other(c, phase);
    add_span(c, phase == 'B' ? EVENT_BEGIN : EVENT_END, SCOPE_THREAD_SPANS);
    return NULL;
}

void json_decoder_init(struct json_decoder *d, const struct read_request *request) {
    *d = (struct json_decoder){.lookup = {*request},
                               .first_track = request->catalog->tracks.count,
                               .first_process = request->catalog->processes.count,
                               .first_thread = request->catalog->threads.count};
}

void json_decoder_take_counts(struct json_decoder *d, struct json_decoder *from) {
    diagnostics_add_all(&d->tallies, &from->tallies);
    d->other_members += from->other_members;
    d->has_completes |= from->has_completes;
    json_precision_join(&d->precision, from->precision);
    from->tallies.tallies.count = from->other_members = 0;
}

static void tell_counts(struct json_decoder *d) {
    diagnostics_count(&d->tallies, &OTHER_MEMBERS, d->other_members);
    diagnostics_add_all(&d->lookup.request.catalog->diagnostics, &d->tallies);
    d->tallies.tallies.count = d->other_members = 0;
}

static void tell_track(const struct json_decoder *d, uint32_t id, uint16_t rounding) {
    struct track *track = &d->lookup.request.catalog->tracks.at[id];
    track->ends_go_first = d->has_completes;
    track->rounding = rounding;
}

void json_decoder_tell(struct json_decoder *d, const struct batch *events) {
    tell_counts(d);
    uint16_t rounding = json_rounding(d->precision);
    vec_each (event, &events->events)
        if (event->track)
            tell_track(d, event->track, rounding);
}

void json_decoder_finish(struct json_decoder *d) {
    struct catalog *catalog = d->lookup.request.catalog;
    if (d->lookup.request.following)
        return tell_counts(d);
    json_find_main_threads(&d->lookup, d->first_thread);
    json_number_named_ids(catalog, d->first_process, d->first_thread);
    tell_counts(d);
    uint16_t rounding = json_rounding(d->precision);
    for (size_t track = d->first_track; track < catalog->tracks.count; track++)
        tell_track(d, track, rounding);
}

void json_decoder_deinit(struct json_decoder *d) {
    json_lookup_deinit(&d->lookup);
    diagnostics_deinit(&d->tallies);
    *d = (struct json_decoder){0};
}
