// A span is kept until its end, with the instants and logs inside it as its events. Events come in
// order of time, after all of the input has been read.
#include "formats/otlp/writer.h"

#include "formats/otlp/request.h"
#include "formats/otlp/schema.h"
#include "formats/otlp/written_ids.h"
#include "model/distinct_ids.h"
#include "model/ids.h"
#include "model/names.h"

static const struct diagnostic COUNTERS = {"counters_not_written", SEVERITY_DATA_LOSS,
                                           "values of counters, which the format cannot hold"};
static const struct diagnostic NO_WALL_CLOCK = {
    "times_not_unix", SEVERITY_INFO,
    "traces that do not know the time of day, whose spans other tools will show in 1970",
    .is_noted = true};

enum { MAX_SPAN_EVENTS = 1024 }; // further ones stand alone

struct open_span {
    struct event begin; // its details are in `details`
    struct span_ids ids;
    struct buffer details, events, links; // the last two are fields of the span
    uint32_t event_count;
    struct open_span *outer; // on its track; or the next that is free
};

struct otlp_writer {
    struct sink sink;
    struct catalog *catalog;
    struct request request;
    struct otlp_encoder encoder;
    struct id_maker ids;
    bool has_started;
    int64_t unix_offset, last_ts;
    VEC(struct open_span *) innermost; // by track
    struct open_span *free_spans;
    struct map open_by_id;
    VEC(struct span_ids) flow_starts; // by id, which count from 1
    struct buffer member;
};

static void start(struct otlp_writer *w, const struct event *first) {
    const struct source *clock = catalog_wall_clock_source(w->catalog);
    w->has_started = true;
    w->unix_offset = clock ? subtract_clamped(clock->wall_time, clock->moment) : 0;
    diagnostics_count(&w->catalog->diagnostics, &NO_WALL_CLOCK, !clock && first->ts < YEAR_2000);
    w->ids.seed = hash_word(first->ts) ^ hash_word(w->unix_offset + 1);
    vec_each (source, &w->catalog->sources)
        w->ids.seed = hash_word(w->ids.seed) ^ hash_text(catalog_text(w->catalog, source->name));
}

// Fields.

static const struct event_class *class_of(const struct otlp_writer *w, const struct event *event) {
    return &w->catalog->classes.at[event->class];
}

static uint32_t thread_of(const struct otlp_writer *w, const struct event *event) {
    return event->thread ?: w->catalog->tracks.at[event->track].thread;
}

static uint32_t process_of(const struct otlp_writer *w, const struct event *event) {
    return catalog_track_process(w->catalog, event->track)
               ?: w->catalog->threads.at[event->thread].process;
}

static void put_time(struct otlp_writer *w, unsigned field, int64_t ts) {
    pb_fixed64(w->encoder.out, field, MAX(add_clamped(ts, w->unix_offset), 0));
}

static void gather_args(struct otlp_writer *w, struct buffer *out, const struct event *event) {
    w->encoder.out = out;
    otlp_gather_args(&w->encoder, event->details, event->details_size);
}

static void put_text_arg(struct otlp_writer *w, unsigned field, const char *name) {
    const struct detail *arg = otlp_take_arg(&w->encoder, name, TYPE_STRING);
    if (arg)
        otlp_put_string(w->encoder.out, field, detail_text(arg));
}

static void put_count_arg(struct otlp_writer *w, unsigned field, const char *name) {
    const struct detail *arg = otlp_take_arg(&w->encoder, name, TYPE_INT);
    if (arg)
        pb_varint(w->encoder.out, field, (uint32_t)arg->data->natural);
}

// One with another text is the user's own, and stays.
static uint64_t take_label_arg(struct otlp_writer *w, const char *name, const char *const *labels) {
    const struct detail *arg = otlp_take_arg(&w->encoder, name, TYPE_STRING);
    uint64_t number = arg ? number_of_label(labels, detail_text(arg)) : 0;
    if (arg && !number)
        otlp_gather_args(&w->encoder, arg, detail_footprint(arg->size));
    return number;
}

static struct group_key take_group(struct otlp_writer *w, const struct event *event) {
    const struct detail *version = otlp_take_arg(&w->encoder, KEY_SCOPE_VERSION, TYPE_STRING);
    return (struct group_key){process_of(w, event), class_of(w, event)->category,
                              version ? catalog_intern(w->catalog, detail_text(version)) : 0,
                              event->kind == EVENT_LOG};
}

static void put_name(struct otlp_writer *w, unsigned field, const char *key, uint32_t string) {
    if (string)
        otlp_put_text(&w->encoder, field, key, catalog_text(w->catalog, string));
}

// A span's event leaves out what is as in its `span`, which is NULL for all others.
static void put_origin(struct otlp_writer *w, unsigned field, const struct event *event,
                       const struct event *span) {
    const struct event_class *class = class_of(w, event);
    uint32_t thread = thread_of(w, event);
    if (w->catalog->threads.at[thread].tid && !(span && thread == thread_of(w, span))) {
        otlp_put_integer(&w->encoder, field, KEY_TID, written_tid(w->catalog, thread));
        put_name(w, field, KEY_THREAD_NAME, w->catalog->threads.at[thread].name);
    }
    put_name(w, field, KEY_FILE, class->file);
    if (class->line)
        otlp_put_integer(&w->encoder, field, KEY_LINE, class->line);
    if (span && class->category != class_of(w, span)->category)
        otlp_put_text(&w->encoder, field, KEY_SCOPE_NAME,
                      catalog_text(w->catalog, class->category));
}

// Links.

static void put_link_id(struct otlp_writer *w, unsigned field, const char *name, size_t size) {
    const struct detail *arg = otlp_take_arg(&w->encoder, name, TYPE_STRING);
    struct trace_id id;
    if (arg && trace_id_from_hex(detail_text(arg), &id))
        otlp_put_id(w->encoder.out, field, id, size);
}

static void put_links(struct otlp_writer *w, const struct detail *links) {
    detail_each_child (link, links) {
        if (w->catalog->fields.at[link->field].type != TYPE_STRUCT)
            continue;
        size_t start = pb_open(&w->member, SPAN_LINKS);
        otlp_gather_args(&w->encoder, (const struct detail *)link->data, link->size);
        put_link_id(w, LINK_TRACE_ID, KEY_LINK_TRACE_ID, TRACE_ID_SIZE);
        put_link_id(w, LINK_SPAN_ID, KEY_LINK_SPAN_ID, SPAN_ID_SIZE);
        put_text_arg(w, LINK_TRACE_STATE, KEY_TRACE_STATE);
        put_count_arg(w, LINK_DROPPED_ATTRIBUTES, KEY_DROPPED_ATTRIBUTES);
        otlp_put_args(&w->encoder, LINK_ATTRIBUTES);
        otlp_clear_args(&w->encoder);
        pb_close(&w->member, start);
    }
}

static bool has_own_links(const struct otlp_writer *w, const struct event *event) {
    event_each_arg (arg, event)
        if (text_is(catalog_text(w->catalog, w->catalog->fields.at[arg->field].name), KEY_LINKS))
            return true;
    return false;
}

// The later span of a flow links to the earlier, unless the flow was made of a link or a parent.
static void add_flows(struct otlp_writer *w, struct open_span *span, const struct event *event) {
    bool has_links = has_own_links(w, event);
    event_each_detail (detail, event) {
        const struct flow_link *flow = detail_flow(detail);
        if (!flow || has_links)
            continue;
        struct span_ids *from = vec_slot(&w->flow_starts, flow->id);
        if (flow->step == FLOW_BEGIN) {
            *from = span->ids;
        } else if (from->id.low && from->id.low != span->ids.parent.low) {
            size_t start = pb_open(&span->links, SPAN_LINKS);
            otlp_put_id(&span->links, LINK_TRACE_ID, from->root, TRACE_ID_SIZE);
            otlp_put_id(&span->links, LINK_SPAN_ID, from->id, SPAN_ID_SIZE);
            pb_close(&span->links, start);
        }
    }
}

// Spans.

static struct open_span **innermost(struct otlp_writer *w, uint32_t track) {
    return vec_slot(&w->innermost, track);
}

static const struct span_ids *ids_around(struct otlp_writer *w, const struct event *event) {
    const struct open_span *outer = *innermost(w, event->track);
    return outer ? &outer->ids : NULL;
}

static void begin_span(struct otlp_writer *w, const struct event *begin) {
    struct open_span *span = w->free_spans ?: NEW(struct open_span);
    w->free_spans = span->outer;
    span->details.count = span->events.count = span->links.count = span->event_count = 0;
    buffer_add(&span->details, begin->details, begin->details_size);
    span->begin = *begin;
    span->begin.details = (const struct detail *)span->details.at;
    span->ids = written_ids(&w->ids, begin, ids_around(w, begin), process_of(w, begin));
    span->outer = *innermost(w, begin->track);
    *innermost(w, begin->track) = span;
    map_put(&w->open_by_id, span->ids.id.low, span->ids.root.low, (uintptr_t)span);
    if (begin->flags & EVENT_HAS_FLOWS)
        add_flows(w, span, begin);
}

static void put_status(struct otlp_writer *w, int64_t result) {
    uint64_t code = take_label_arg(w, KEY_STATUS_CODE, STATUS_CODES);
    size_t start = pb_open(&w->member, SPAN_STATUS);
    put_text_arg(w, STATUS_MESSAGE, KEY_STATUS_MESSAGE);
    if (result || code)
        pb_varint(&w->member, STATUS_CODE, result ? STATUS_ERROR : code);
    pb_close(&w->member, start);
}

static void put_span_head(struct otlp_writer *w, const struct open_span *span, int64_t end) {
    struct buffer *out = &w->member;
    otlp_put_id(out, SPAN_TRACE_ID, span->ids.root, TRACE_ID_SIZE);
    otlp_put_id(out, SPAN_SPAN_ID, span->ids.id, SPAN_ID_SIZE);
    put_text_arg(w, SPAN_TRACE_STATE, KEY_TRACE_STATE);
    otlp_put_id(out, SPAN_PARENT_SPAN_ID, span->ids.parent, SPAN_ID_SIZE);
    otlp_put_string(out, SPAN_NAME, catalog_text(w->catalog, class_of(w, &span->begin)->name));
    pb_varint(out, SPAN_KIND, take_label_arg(w, KEY_KIND, SPAN_KINDS) ?: KIND_INTERNAL);
    put_time(w, SPAN_START_TIME, span->begin.ts);
    put_time(w, SPAN_END_TIME, end);
    put_count_arg(w, SPAN_DROPPED_ATTRIBUTES, KEY_DROPPED_ATTRIBUTES);
    put_count_arg(w, SPAN_DROPPED_EVENTS, KEY_DROPPED_EVENTS);
    put_count_arg(w, SPAN_DROPPED_LINKS, KEY_DROPPED_LINKS);
}

static void write_span(struct otlp_writer *w, const struct open_span *span,
                       const struct event *end) {
    struct otlp_encoder *e = &w->encoder;
    const struct event *begin = &span->begin;
    int64_t result = event_result(end) ?: event_result(begin);
    w->member.count = 0;
    gather_args(w, &w->member, begin);
    gather_args(w, &w->member, end);
    struct group_key group = take_group(w, begin);
    const struct detail *links = otlp_take_arg(e, KEY_LINKS, TYPE_ARRAY);
    put_span_head(w, span, end->ts);
    put_status(w, result);
    otlp_put_args(e, SPAN_ATTRIBUTES);
    put_origin(w, SPAN_ATTRIBUTES, begin, NULL);
    uint32_t track_name = w->catalog->tracks.at[begin->track].name;
    if (!span->outer && track_name != class_of(w, begin)->name)
        put_name(w, SPAN_ATTRIBUTES, KEY_TRACK_NAME, track_name);
    if (result && result != 1) // which is what a failure is read as
        otlp_put_integer(e, SPAN_ATTRIBUTES, KEY_RESULT, result);
    if (end->flags & EVENT_UNFINISHED)
        otlp_put_true(e, SPAN_ATTRIBUTES, KEY_UNFINISHED);
    otlp_clear_args(e);
    buffer_add_text(&w->member, buffer_text(&span->events));
    buffer_add_text(&w->member, buffer_text(&span->links));
    if (links)
        put_links(w, links);
    request_add(&w->request, group, buffer_text(&w->member));
}

static void end_span(struct otlp_writer *w, const struct event *end) {
    struct open_span *span = *innermost(w, end->track);
    write_span(w, span, end);
    if (map_get(&w->open_by_id, span->ids.id.low, span->ids.root.low) == (uintptr_t)span)
        map_put(&w->open_by_id, span->ids.id.low, span->ids.root.low, 0);
    *innermost(w, end->track) = span->outer;
    span->outer = w->free_spans;
    w->free_spans = span;
}

// Instants and logs.

static void add_span_event(struct otlp_writer *w, struct open_span *span,
                           const struct event *event) {
    bool is_log = event->kind == EVENT_LOG;
    size_t start = pb_open(&span->events, SPAN_EVENTS);
    gather_args(w, &span->events, event);
    put_time(w, SPAN_EVENT_TIME, event->ts);
    otlp_put_string(&span->events, SPAN_EVENT_NAME,
                    is_log ? event_text(event, FIELD_MESSAGE)
                           : catalog_text(w->catalog, class_of(w, event)->name));
    put_count_arg(w, SPAN_EVENT_DROPPED_ATTRIBUTES, KEY_DROPPED_ATTRIBUTES);
    otlp_put_args(&w->encoder, SPAN_EVENT_ATTRIBUTES);
    put_origin(w, SPAN_EVENT_ATTRIBUTES, event, &span->begin);
    if (is_log) {
        otlp_put_text(&w->encoder, SPAN_EVENT_ATTRIBUTES, KEY_LEVEL,
                      text_of(log_level_name(event->subtype)));
        put_name(w, SPAN_EVENT_ATTRIBUTES, KEY_NAME, class_of(w, event)->name);
    }
    otlp_clear_args(&w->encoder);
    pb_close(&span->events, start);
    span->event_count++;
}

static void write_log(struct otlp_writer *w, const struct event *log, struct span_ids ids) {
    struct buffer *out = &w->member;
    out->count = 0;
    gather_args(w, out, log);
    struct group_key group = take_group(w, log);
    put_time(w, RECORD_TIME, log->ts);
    if (log->subtype) {
        pb_varint(out, RECORD_SEVERITY, (log->subtype - 1) * SEVERITIES_PER_LEVEL + 1);
        pb_text(out, RECORD_SEVERITY_TEXT, text_of(log_level_name(log->subtype)));
    }
    size_t body = pb_open(out, RECORD_BODY);
    otlp_put_string(out, ANY_STRING, event_text(log, FIELD_MESSAGE));
    pb_close(out, body);
    put_count_arg(w, RECORD_DROPPED_ATTRIBUTES, KEY_DROPPED_ATTRIBUTES);
    otlp_put_args(&w->encoder, RECORD_ATTRIBUTES);
    put_origin(w, RECORD_ATTRIBUTES, log, NULL);
    otlp_clear_args(&w->encoder);
    otlp_put_id(out, RECORD_TRACE_ID, ids.root, TRACE_ID_SIZE);
    otlp_put_id(out, RECORD_SPAN_ID, ids.parent, SPAN_ID_SIZE);
    if (class_of(w, log)->name)
        otlp_put_string(out, RECORD_EVENT_NAME, catalog_text(w->catalog, class_of(w, log)->name));
    request_add(&w->request, group, buffer_text(out));
}

// A span's event has no id, no result and no links.
static bool is_span_of_no_length(const struct event *event) {
    return event->kind == EVENT_INSTANT && (event->flags & (EVENT_WAS_COMPLETE | EVENT_HAS_FLOWS) ||
                                            event_has_own_id(event) || event_result(event));
}

static void put_moment(struct otlp_writer *w, const struct event *event) {
    uint32_t process = process_of(w, event);
    struct span_ids ids = written_parent(&w->ids, event, ids_around(w, event), process);
    struct open_span *span =
        (void *)(uintptr_t)map_get(&w->open_by_id, ids.parent.low, ids.root.low);
    if (span && span->event_count < MAX_SPAN_EVENTS && process_of(w, &span->begin) == process &&
        !is_span_of_no_length(event))
        return add_span_event(w, span, event);
    if (event->kind == EVENT_LOG)
        return write_log(w, event, ids);
    begin_span(w, event);
    end_span(w, &(struct event){event->ts, .track = event->track});
}

// The sink.

static bool writer_put(struct sink *sink, const struct batch *in, struct error *err) {
    struct otlp_writer *w = (struct otlp_writer *)sink;
    vec_each (event, &in->events) {
        if (unlikely(!w->has_started))
            start(w, event);
        w->last_ts = MAX(w->last_ts, event->ts);
        if (event->kind == EVENT_BEGIN)
            begin_span(w, event);
        else if (event->kind == EVENT_END && *innermost(w, event->track))
            end_span(w, event);
        else if (event->kind == EVENT_INSTANT || event->kind == EVENT_LOG)
            put_moment(w, event);
        else if (event->kind == EVENT_COUNTER)
            diagnostics_count(&w->catalog->diagnostics, &COUNTERS, 1);
    }
    return output_ok(w->request.out, err);
}

static bool writer_finish(struct sink *sink, struct error *err) {
    struct otlp_writer *w = (struct otlp_writer *)sink;
    for (uint32_t track = 0; track < w->innermost.count; track++)
        while (w->innermost.at[track])
            end_span(w, &(struct event){w->last_ts, .flags = EVENT_UNFINISHED, .track = track});
    return request_finish(&w->request, err);
}

static void free_spans(struct open_span *span) {
    for (struct open_span *outer; span; span = outer) {
        outer = span->outer;
        buffer_deinit(&span->details);
        buffer_deinit(&span->events);
        buffer_deinit(&span->links);
        free(span);
    }
}

static void writer_close(struct sink *sink) {
    struct otlp_writer *w = (struct otlp_writer *)sink;
    vec_each (span, &w->innermost)
        free_spans(*span);
    free_spans(w->free_spans);
    vec_deinit(&w->innermost);
    map_deinit(&w->open_by_id);
    vec_deinit(&w->flow_starts);
    buffer_deinit(&w->member);
    id_maker_deinit(&w->ids);
    otlp_encoder_deinit(&w->encoder);
    request_deinit(&w->request);
    free(w);
}

static struct sink *open_writer(struct output *out, struct catalog *catalog, bool is_json) {
    struct otlp_writer *w = NEW(struct otlp_writer);
    *w = (struct otlp_writer){
        {writer_put, writer_finish, writer_close}, catalog, {out, is_json, {catalog}}, {catalog}};
    return &w->sink;
}

struct sink *otlp_protobuf_writer_open(struct output *out, struct catalog *catalog) {
    return open_writer(out, catalog, false);
}

struct sink *otlp_json_writer_open(struct output *out, struct catalog *catalog) {
    return open_writer(out, catalog, true);
}
