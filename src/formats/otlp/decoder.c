// Spans, their events and links, and logs.
#include "formats/otlp/decoder.h"

#include "formats/json_values.h"
#include "formats/otlp/schema.h"
#include "model/names.h"

const struct diagnostic OTLP_UNKNOWN_FIELDS = {"otlp_unknown_fields", SEVERITY_SKIPPED,
                                               "fields of requests that weft does not know"};
static const struct diagnostic METRICS = {"otlp_metrics", SEVERITY_SKIPPED,
                                          "metrics, which weft does not read"};
static const struct diagnostic DROPPED_ATTRIBUTES = {
    "attributes_dropped", SEVERITY_DATA_LOSS,
    "attributes that OpenTelemetry's SDK had no room for"};
static const struct diagnostic DROPPED_EVENTS = {
    "span_events_dropped", SEVERITY_DATA_LOSS,
    "events of spans that OpenTelemetry's SDK had no room for"};
static const struct diagnostic DROPPED_LINKS = {"links_dropped", SEVERITY_DATA_LOSS,
                                                "links that OpenTelemetry's SDK had no room for"};

static void count(struct otlp_decoder *d, const struct diagnostic *what, uint64_t count) {
    if (unlikely(count))
        diagnostics_count(&d->catalog->diagnostics, what, (uint32_t)count);
}

void otlp_count_dropped_attributes(struct otlp_decoder *d, uint64_t dropped) {
    count(d, &DROPPED_ATTRIBUTES, dropped);
}

static void add_dropped(struct otlp_decoder *d, const struct diagnostic *what, const char *key,
                        struct pb_field dropped) {
    count(d, what, dropped.value);
    add_count_arg(&d->args, key, (uint32_t)dropped.value);
}

static void index_fields(struct otlp_decoder *d, struct text message, struct pb_field *fields,
                         size_t count) {
    pb_index(message, fields, count, &d->args.is_malformed);
}

static struct trace_id id_of(struct otlp_decoder *d, struct pb_field field, size_t size) {
    d->args.is_malformed |= field.bytes.size && field.bytes.size != size;
    if (field.bytes.size != size)
        return (struct trace_id){0};
    const char *low = field.bytes.at + size - SPAN_ID_SIZE;
    return (struct trace_id){load_unsigned(low, SPAN_ID_SIZE, true),
                             size > SPAN_ID_SIZE ? load_unsigned(field.bytes.at, SPAN_ID_SIZE, true)
                                                 : 0};
}

// Events.

static void start_event(struct otlp_decoder *d, enum event_kind kind, int64_t ts,
                        const struct span_ids *ids) {
    batch_clear(&d->args.batch);
    batch_start(&d->args.batch, kind, ts)->track = d->track;
    if (ids)
        batch_add_ids(&d->args.batch, ids);
    struct source *source = &d->catalog->sources.at[d->request.source];
    if (unlikely(!source->wall_time) && ts > YEAR_2000)
        source->wall_time = source->moment = ts;
}

static uint32_t string_or(struct otlp_decoder *d, struct pb_field value, uint32_t otherwise) {
    if (!value.tag)
        return otherwise;
    return value.bytes.size ? catalog_name(d->catalog, value.bytes) : 0;
}

// The last two hold unless its attributes say otherwise.
static struct event *finish_event(struct otlp_decoder *d, struct pb_field name, meanings found,
                                  uint32_t category, uint32_t thread) {
    struct event *event = d->args.batch.events.at;
    event->class = catalog_class(
        d->catalog,
        (struct event_class){string_or(d, name, 0), string_or(d, found[MEANS_CATEGORY], category),
                             string_or(d, found[MEANS_FILE], 0), found[MEANS_LINE].value});
    event->thread = found[MEANS_TID].tag ? registry_thread(d->request.registry, d->process,
                                                           (int64_t)found[MEANS_TID].value)
                                         : thread;
    if (found[MEANS_TID].tag && found[MEANS_THREAD_NAME].tag)
        d->catalog->threads.at[event->thread].name = string_or(d, found[MEANS_THREAD_NAME], 0);
    return event;
}

static void add_scope_args(struct otlp_decoder *d) {
    if (d->scope_args.count)
        memcpy(batch_extend_details(&d->args.batch, d->scope_args.count), d->scope_args.at,
               d->scope_args.count);
}

// Logs.

static enum log_level level_named(struct text name) {
    static const char *const OTHER_NAMES_OF[LOG_LEVELS] = {[LEVEL_VERBOSE] = "trace",
                                                           [LEVEL_INFO] = "information",
                                                           [LEVEL_WARNING] = "warn",
                                                           [LEVEL_FATAL] = "critical"};
    for (enum log_level level = LEVEL_VERBOSE; level < LOG_LEVELS; level++)
        if (number_of_label((const char *[]){log_level_name(level), OTHER_NAMES_OF[level], NULL},
                            name))
            return level;
    return LEVEL_NONE;
}

// Only a thread tells whose a log is, so one that names none is on its process's thread 0.
static void put_log(struct otlp_decoder *d, struct event *log, enum log_level level,
                    struct text message) {
    batch_add_text(&d->args.batch, FIELD_MESSAGE, message);
    log->kind = EVENT_LOG;
    log->subtype = level;
    log->thread = log->thread ?: registry_thread(d->request.registry, d->process, 0);
    log->track = catalog_thread_track(d->catalog, log->thread);
    batch_copy(d->out, log);
}

// What is not a string is shown as JSON.
static struct text text_of_body(struct otlp_decoder *d, struct text any) {
    struct pb_field value = value_of_any(any, &d->args.is_malformed);
    if (value.tag == PB_BYTES(ANY_STRING) || !value.tag)
        return value.bytes;
    start_event(d, EVENT_LOG, 0, NULL);
    add_any_arg(&d->args, text_of(""), any, 0);
    const struct event *body = d->args.batch.events.at;
    d->text.count = 0;
    json_add_members(&d->text, d->catalog, body->details, body->details_size);
    return text_skip(buffer_text(&d->text), strlen("\"\":"));
}

static void decode_log(struct otlp_decoder *d, struct part part) {
    struct pb_field f[RECORD_FIELDS];
    index_fields(d, part.bytes, f, RECORD_FIELDS);
    uint64_t ts = f[RECORD_TIME].value ?: f[RECORD_OBSERVED_TIME].value;
    if (ts > INT64_MAX || !(f[RECORD_TIME].tag || f[RECORD_OBSERVED_TIME].tag))
        return otlp_report(d, part.place, "a log has no time");
    struct span_ids ids = {.parent = id_of(d, f[RECORD_SPAN_ID], SPAN_ID_SIZE),
                           .root = id_of(d, f[RECORD_TRACE_ID], TRACE_ID_SIZE)};
    struct text message = text_of_body(d, f[RECORD_BODY].bytes);
    meanings found = {0};
    start_event(d, EVENT_LOG, (int64_t)ts, trace_id_is_set(ids.root) ? &ids : NULL);
    add_scope_args(d);
    add_attributes(&d->args, part.bytes, RECORD_ATTRIBUTES, found);
    add_dropped(d, &DROPPED_ATTRIBUTES, KEY_DROPPED_ATTRIBUTES, f[RECORD_DROPPED_ATTRIBUTES]);
    uint64_t level = (f[RECORD_SEVERITY].value + SEVERITIES_PER_LEVEL - 1) / SEVERITIES_PER_LEVEL;
    put_log(d, finish_event(d, f[RECORD_EVENT_NAME], found, d->category, 0),
            level && level < LOG_LEVELS ? level : level_named(f[RECORD_SEVERITY_TEXT].bytes),
            message.size ? message : f[RECORD_EVENT_NAME].bytes);
}

// Spans.

static void decode_span_event(struct otlp_decoder *d, struct text message, const struct event *span,
                              const struct span_ids *span_ids) {
    struct pb_field f[SPAN_EVENT_FIELDS];
    index_fields(d, message, f, SPAN_EVENT_FIELDS);
    uint64_t ts = f[SPAN_EVENT_TIME].value;
    d->args.is_malformed |= ts > INT64_MAX;
    meanings found = {0};
    start_event(d, EVENT_INSTANT, ts && ts <= INT64_MAX ? (int64_t)ts : span->ts,
                &(struct span_ids){.parent = span_ids->id, .root = span_ids->root});
    add_attributes(&d->args, message, SPAN_EVENT_ATTRIBUTES, found);
    add_dropped(d, &DROPPED_ATTRIBUTES, KEY_DROPPED_ATTRIBUTES, f[SPAN_EVENT_DROPPED_ATTRIBUTES]);
    bool is_log = found[MEANS_LEVEL].tag;
    struct event *event = finish_event(d, is_log ? (struct pb_field){0} : f[SPAN_EVENT_NAME], found,
                                       d->catalog->classes.at[span->class].category, span->thread);
    if (is_log)
        put_log(d, event, level_named(found[MEANS_LEVEL].bytes), f[SPAN_EVENT_NAME].bytes);
    else
        span_layout_add(&d->layout, event, 0);
}

static void add_id_arg(struct otlp_decoder *d, const char *name, struct pb_field id) {
    d->text.count = 0;
    buffer_add_hex(&d->text, id.bytes, 0);
    add_text_arg(&d->args, name, buffer_text(&d->text));
}

static void decode_link(struct otlp_decoder *d, struct text message, const struct span_ids *own) {
    struct pb_field f[LINK_FIELDS];
    index_fields(d, message, f, LINK_FIELDS);
    span_layout_link(&d->layout, own,
                     &(struct span_ids){id_of(d, f[LINK_SPAN_ID], SPAN_ID_SIZE),
                                        .root = id_of(d, f[LINK_TRACE_ID], TRACE_ID_SIZE)});
    size_t start = batch_open_tree(&d->args.batch, arg_field(&d->args, text_of(""), TYPE_STRUCT));
    add_id_arg(d, KEY_LINK_TRACE_ID, f[LINK_TRACE_ID]);
    add_id_arg(d, KEY_LINK_SPAN_ID, f[LINK_SPAN_ID]);
    add_text_arg(&d->args, KEY_TRACE_STATE, f[LINK_TRACE_STATE].bytes);
    add_attributes(&d->args, message, LINK_ATTRIBUTES, NULL);
    add_dropped(d, &DROPPED_ATTRIBUTES, KEY_DROPPED_ATTRIBUTES, f[LINK_DROPPED_ATTRIBUTES]);
    batch_close_tree(&d->args.batch, start);
}

static void decode_links(struct otlp_decoder *d, struct text span, const struct span_ids *ids) {
    size_t start =
        batch_open_tree(&d->args.batch, arg_field(&d->args, text_of(KEY_LINKS), TYPE_ARRAY));
    struct pb_repeated links = pb_repeated(span, PB_BYTES(SPAN_LINKS), &d->args.is_malformed);
    for (struct text link; pb_next_bytes(&links, &link);)
        decode_link(d, link, ids);
    batch_close_tree(&d->args.batch, start);
}

static void add_label_arg(struct otlp_decoder *d, const char *name, const char *const *labels,
                          uint64_t number) {
    add_text_arg(&d->args, name, text_of(label_of(labels, number) ?: ""));
}

// Gives whether it failed.
static bool add_fields_as_args(struct otlp_decoder *d, const struct pb_field *f) {
    struct pb_field status[STATUS_FIELDS];
    index_fields(d, f[SPAN_STATUS].bytes, status, STATUS_FIELDS);
    if (f[SPAN_KIND].value != KIND_INTERNAL)
        add_label_arg(d, KEY_KIND, SPAN_KINDS, f[SPAN_KIND].value);
    add_label_arg(d, KEY_STATUS_CODE, STATUS_CODES, status[STATUS_CODE].value);
    add_text_arg(&d->args, KEY_STATUS_MESSAGE, status[STATUS_MESSAGE].bytes);
    add_text_arg(&d->args, KEY_TRACE_STATE, f[SPAN_TRACE_STATE].bytes);
    add_dropped(d, &DROPPED_ATTRIBUTES, KEY_DROPPED_ATTRIBUTES, f[SPAN_DROPPED_ATTRIBUTES]);
    add_dropped(d, &DROPPED_EVENTS, KEY_DROPPED_EVENTS, f[SPAN_DROPPED_EVENTS]);
    add_dropped(d, &DROPPED_LINKS, KEY_DROPPED_LINKS, f[SPAN_DROPPED_LINKS]);
    return status[STATUS_CODE].value == STATUS_ERROR;
}

static void decode_span(struct otlp_decoder *d, struct part part) {
    struct pb_field f[SPAN_FIELDS];
    index_fields(d, part.bytes, f, SPAN_FIELDS);
    uint64_t start = f[SPAN_START_TIME].value, end = f[SPAN_END_TIME].value;
    // Only a trace with no wall clock may start at 0.
    if (start > INT64_MAX || (!start && (end > YEAR_2000 || !f[SPAN_END_TIME].tag)))
        return otlp_report(d, part.place, "a span has no start");
    bool has_end = end >= start && end <= INT64_MAX;
    if (end && !has_end)
        otlp_report(d, part.place, "a span ends before it starts, and is left unfinished");
    struct span_ids ids = {id_of(d, f[SPAN_SPAN_ID], SPAN_ID_SIZE),
                           id_of(d, f[SPAN_PARENT_SPAN_ID], SPAN_ID_SIZE),
                           id_of(d, f[SPAN_TRACE_ID], TRACE_ID_SIZE)};
    meanings found = {0};
    start_event(d, EVENT_COMPLETE, (int64_t)start, &ids);
    add_scope_args(d);
    add_attributes(&d->args, part.bytes, SPAN_ATTRIBUTES, found);
    bool has_failed = add_fields_as_args(d, f);
    if (f[SPAN_LINKS].tag)
        decode_links(d, part.bytes, &ids);
    struct event span = *finish_event(d, f[SPAN_NAME], found, d->category, 0);
    span.dur = has_end ? (int64_t)(end - start) : 0;
    span.flags = !has_end || found[MEANS_UNFINISHED].value ? EVENT_UNFINISHED : 0;
    span_layout_add(&d->layout, &span, (int64_t)found[MEANS_RESULT].value ?: has_failed);

    struct pb_repeated events =
        pb_repeated(part.bytes, PB_BYTES(SPAN_EVENTS), &d->args.is_malformed);
    for (struct text event; f[SPAN_EVENTS].tag && pb_next_bytes(&events, &event);)
        decode_span_event(d, event, &span, &ids);
}

void otlp_decode_member(struct otlp_decoder *d, struct part part) {
    if (part.kind == PART_METRIC)
        return count(d, &METRICS, 1);
    if (!d->process)
        otlp_find_process(d);
    if (!d->knows_scope)
        otlp_find_scope(d);
    (part.kind == PART_SPAN ? decode_span : decode_log)(d, part);
    if (unlikely(d->args.is_malformed))
        otlp_report(d, part.place, "a field of a span, a log or their resource is malformed");
    d->args.is_malformed = false;
}
