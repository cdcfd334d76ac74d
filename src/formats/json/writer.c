// A thread's own track is written as B and E, and all others as async events. There is no X, since
// one of those changes how Perfetto orders all the events of one time.
#include "formats/json/writer.h"

#include <inttypes.h>
#include <math.h>

#include "base/escape.h"
#include "formats/json_values.h"
#include "formats/lost_events.h"
#include "model/distinct_ids.h"
#include "model/repeated_arrays.h"

static const struct diagnostic NESTING_LOST = {
    "json_nesting_lost", SEVERITY_DATA_LOSS,
    "nesting of async slices inside those of another category, and their tracks' names"};
static const struct diagnostic TEXTS_RECODED = {
    "json_texts_recoded", SEVERITY_DATA_LOSS,
    "exact bytes of texts that are not UTF-8, which are taken for Latin-1"};
static const struct diagnostic COUNTERS_NOT_FINITE = {
    "json_counters_not_finite", SEVERITY_DATA_LOSS,
    "values of counters that are not finite, which JSON has no number for"};

enum { NS_PER_US = 1000, US_DECIMALS = 3 };

// Perfetto numbers the flows of flow events from 0, in one range with the values of `bind_id`.
#define FIRST_BIND_ID UINT64_C(1000000000000)
// Perfetto reads an id's digits as hex, and takes all that have more than 16 for the same id.
#define FIRST_HEX_ID UINT64_C(10000000000000000)

struct written_track {
    VEC(uint32_t) open; // classes
    uint64_t async_id;
    bool is_renamed;
};

struct json_writer {
    struct sink sink;
    struct output *output;
    struct buffer *out;
    struct catalog *catalog;
    bool has_events;
    VEC(struct written_track) tracks;
    VEC(struct buffer) class_texts;
    struct distinct_ids pids, tids, counters;
    struct repeated_arrays arrays;
    struct map started_origins;
    uint64_t async_ids;
};

static void count_if_recoded(struct catalog *catalog, struct text text) {
    uint32_t code;
    for (size_t size; text.size; text = text_skip(text, size)) {
        size = (uint8_t)text.at[0] < 0x80 ? 1 : utf8_decode(text, &code);
        if (size == 0)
            return diagnostics_count(&catalog->diagnostics, &TEXTS_RECODED, 1);
    }
}

static void add_text(struct json_writer *w, struct buffer *out, struct text text) {
    count_if_recoded(w->catalog, text);
    escape_json_string(out, text);
}

static int64_t tid_of(struct json_writer *w, uint32_t id) {
    const struct thread *thread = &w->catalog->threads.at[id];
    if (unlikely(thread->tid == 0 && w->catalog->processes.at[thread->process].pid))
        reserve_tid_zero(&w->tids, thread->process);
    return distinct_tid(&w->tids, w->catalog, id);
}

static void start_object(struct json_writer *w, char phase, uint32_t process, uint32_t thread) {
    buffer_add_string(w->out, w->has_events ? ",\n{\"ph\":\"" : "[\n{\"ph\":\"");
    w->has_events = true;
    buffer_add_char(w->out, phase);
    buffer_add_string(w->out, "\",\"pid\":");
    buffer_add_int(w->out, distinct_pid(&w->pids, w->catalog, process));
    if (!thread)
        return;
    buffer_add_string(w->out, ",\"tid\":");
    buffer_add_int(w->out, tid_of(w, thread));
}

static void start_event(struct json_writer *w, char phase, const struct event *event) {
    const struct track *track = &w->catalog->tracks.at[event->track];
    uint32_t thread = track->thread ? track->thread : event->thread;
    uint32_t process = w->catalog->threads.at[thread].process;
    if (!track->thread && track->process && track->process != process) {
        process = track->process;
        thread = 0;
    }
    start_object(w, phase, process, thread);
    buffer_add_string(w->out, ",\"ts\":");
    buffer_add_int(w->out, event->ts / NS_PER_US);
    if (event->ts % NS_PER_US == 0)
        return;
    buffer_add_char(w->out, '.');
    buffer_add_digits(w->out, event->ts % NS_PER_US, US_DECIMALS);
}

static void add_class(struct json_writer *w, uint32_t id) {
    struct buffer *text = vec_slot(&w->class_texts, id);
    const struct event_class *class = &w->catalog->classes.at[id];
    if (unlikely(text->count == 0)) {
        buffer_add_string(text, ",\"name\":");
        add_text(w, text, catalog_text(w->catalog, class->name));
        buffer_add_string(text, class->category ? ",\"cat\":" : "");
        if (class->category)
            add_text(w, text, catalog_text(w->catalog, class->category));
    }
    buffer_add_text(w->out, buffer_text(text));
}

// As a string, which no reader takes through a double.
static void add_id(struct json_writer *w, const char *member, uint64_t id) {
    buffer_add_string(w->out, member);
    buffer_add_char(w->out, '"');
    if (id < FIRST_HEX_ID)
        buffer_add_uint(w->out, id);
    else
        buffer_printf(w->out, "0x%" PRIx64, id);
    buffer_add_char(w->out, '"');
}

static void count_losses(struct catalog *catalog, const struct detail *details, size_t size) {
    details_each (detail, details, size) {
        enum value_type type = catalog->fields.at[detail->field].type;
        if (detail->field < FIRST_ARG_FIELD)
            continue;
        count_if_recoded(catalog, catalog_text(catalog, catalog->fields.at[detail->field].name));
        if (type == TYPE_STRUCT || type == TYPE_ARRAY)
            count_losses(catalog, (const struct detail *)detail->data, detail->size);
        else if (type == TYPE_STRING)
            count_if_recoded(catalog, detail_text(detail));
        else if (type == TYPE_POINTER || type == TYPE_KOID || type == TYPE_BYTES ||
                 type == TYPE_UNKNOWN || (type == TYPE_REAL && !isfinite(detail->data->real)))
            diagnostics_count(&catalog->diagnostics, &VALUES_RETYPED, 1);
    }
}

static void add_args(struct json_writer *w, const struct event *event) {
    size_t before = w->out->count;
    buffer_add_string(w->out, ",\"args\":{");
    size_t start = w->out->count;
    json_add_members(w->out, w->catalog, event->details, event->details_size);
    if (w->out->count == start)
        w->out->count = before;
    else
        buffer_add_char(w->out, '}');
    count_losses(w->catalog, event->details, event->details_size);
}

// Flow events bind only to a thread's track. Other flows need `bind_id`, of which a span has
// one; but all the flows from one span can share it.
static void add_binding(struct json_writer *w, const struct event *span) {
    bool is_bound = false;
    event_each_detail (detail, span) {
        const struct flow_link *link = detail_flow(detail);
        if (!link || !link->origin)
            continue;
        bool starts = link->step == FLOW_BEGIN;
        if (is_bound || (!starts && !map_get(&w->started_origins, link->origin, 0))) {
            diagnostics_count(&w->catalog->diagnostics, &FLOWS_LOST, !starts);
            continue;
        }
        is_bound = true;
        add_id(w, ",\"bind_id\":", FIRST_BIND_ID + link->origin);
        buffer_add_string(w->out, starts ? ",\"flow_out\":true" : ",\"flow_in\":true");
        map_put(&w->started_origins, link->origin, 0, true);
    }
}

static void write_links(struct json_writer *w, const struct event *span) {
    event_each_detail (detail, span) {
        const struct flow_link *link = detail_flow(detail);
        if (!link || link->origin)
            continue;
        start_event(w, link->step == FLOW_BEGIN ? 's' : 'f', span);
        add_id(w, ",\"name\":\"flow\",\"cat\":\"flow\",\"id\":", link->id);
        buffer_add_string(w->out, link->step == FLOW_BEGIN ? "}" : ",\"bp\":\"e\"}");
    }
}

static void write_flow_event(struct json_writer *w, const struct event *flow) {
    static const char PHASES[] = {[FLOW_BEGIN] = 's', [FLOW_STEP] = 't', [FLOW_END] = 'f'};
    start_event(w, PHASES[flow->subtype], flow);
    add_class(w, flow->class);
    add_id(w, ",\"id\":", flow->key);
    if (flow->details_size)
        add_args(w, flow);
    buffer_add_string(w->out, flow->subtype == FLOW_END ? ",\"bp\":\"e\"}" : "}");
}

// Async events belong together if their category and id are equal.
static void add_async_id(struct json_writer *w, struct written_track *track,
                         const struct event *event) {
    const struct event_class *classes = w->catalog->classes.at;
    if (track->open.count == 0)
        track->async_id = ++w->async_ids;
    else if (event->kind != EVENT_END &&
             classes[*vec_last(&track->open)].category != classes[event->class].category)
        diagnostics_count(&w->catalog->diagnostics, &NESTING_LOST, 1);
    add_id(w, ",\"id\":", track->async_id);
    if (event->kind == EVENT_BEGIN)
        *vec_add(&track->open) = event->class;
    track->open.count -= event->kind == EVENT_END;
}

static bool needs_binding(const struct event *span) {
    event_each_detail (detail, span)
        if (detail_flow(detail) && detail_flow(detail)->origin)
            return true;
    return false;
}

static void write_span_event(struct json_writer *w, const struct event *event) {
    static const char PHASES[][2] = {
        [EVENT_BEGIN] = {'b', 'B'}, [EVENT_END] = {'e', 'E'}, [EVENT_INSTANT] = {'n', 'i'}};
    bool is_on_thread = catalog_is_threads_own(w->catalog, event->track);
    start_event(w, PHASES[event->kind][is_on_thread], event);
    add_class(w, event->class);
    if (!is_on_thread)
        add_async_id(w, vec_slot(&w->tracks, event->track), event);
    if (event->details_size)
        add_args(w, event);
    if (event->flags & EVENT_HAS_FLOWS)
        add_binding(w, event);
    buffer_add_char(w->out, '}');
    if (event->flags & EVENT_HAS_FLOWS)
        write_links(w, event);
}

// A reader names the track "name member", so a name of that form is taken apart.
static void write_counter(struct json_writer *w, const struct event *event) {
    if (!isfinite(event->value))
        return diagnostics_count(&w->catalog->diagnostics, &COUNTERS_NOT_FINITE, 1);
    struct text name = catalog_text(w->catalog, w->catalog->tracks.at[event->track].name);
    uint32_t rank = counter_rank(&w->counters, w->catalog, event->track);
    const char *space = rank ? NULL : memrchr(name.at, ' ', name.size);
    struct text member = space ? text_skip(name, space + 1 - name.at) : text_of("value");
    name.size = space ? (size_t)(space - name.at) : name.size;
    vec_slot(&w->tracks, event->track)->is_renamed = !space;
    start_event(w, 'C', event);
    buffer_add_string(w->out, ",\"name\":");
    add_text(w, w->out, name);
    buffer_add_string(w->out, ",\"args\":{");
    if (rank)
        buffer_printf(w->out, "\"value_%u\"", rank);
    else
        add_text(w, w->out, member);
    buffer_add_char(w->out, ':');
    escape_json_real(w->out, event->value);
    buffer_add_string(w->out, "}}");
}

// Perfetto ignores the `bind_id` of an instant on a thread, so that becomes a span of no length.
static void write_event(struct json_writer *w, const struct event *event) {
    if (event->kind == EVENT_COUNTER)
        return write_counter(w, event);
    if (unlikely(event->kind == EVENT_FLOW))
        return write_flow_event(w, event);
    if (likely(event->kind != EVENT_INSTANT || !needs_binding(event) ||
               !catalog_is_threads_own(w->catalog, event->track)))
        return write_span_event(w, event);
    struct event half = *event;
    half.kind = EVENT_BEGIN;
    write_span_event(w, &half);
    half.kind = EVENT_END;
    half.details_size = 0;
    write_span_event(w, &half);
}

static bool json_put(struct sink *sink, const struct batch *in, struct error *err) {
    struct json_writer *w = (struct json_writer *)sink;
    count_repeated_arrays(&w->arrays, w->catalog, in, false);
    vec_each (event, &in->events)
        write_event(w, event);
    output_drain(w->output);
    return output_ok(w->output, err);
}

static void write_name(struct json_writer *w, uint32_t process, uint32_t thread, uint32_t name) {
    uint32_t cmdline = thread ? 0 : w->catalog->processes.at[process].cmdline;
    if (!name && !cmdline)
        return;
    start_object(w, 'M', process, thread);
    buffer_printf(w->out,
                  ",\"name\":\"%s_name\",\"args\":{\"name\":", thread ? "thread" : "process");
    add_text(w, w->out, catalog_text(w->catalog, name));
    if (cmdline) {
        buffer_add_string(w->out, ",\"cmdline\":");
        add_text(w, w->out, catalog_text(w->catalog, cmdline));
    }
    buffer_add_string(w->out, "}}");
    output_drain(w->output);
}

static void write_labels(struct json_writer *w, uint32_t process) {
    uint32_t labels = w->catalog->processes.at[process].labels;
    if (!labels)
        return;
    start_object(w, 'M', process, 0);
    buffer_add_string(w->out, ",\"name\":\"process_labels\",\"args\":{\"labels\":");
    add_text(w, w->out, catalog_text(w->catalog, labels));
    buffer_add_string(w->out, "}}");
}

static void write_kept_count(struct json_writer *w, const struct diagnostic *kept) {
    uint64_t count = count_to_keep(&w->catalog->diagnostics, kept, NULL);
    if (count == 0)
        return;
    start_object(w, 'M', w->catalog->processes.count > 1, 0); // any process will do
    buffer_printf(w->out, ",\"name\":\"" KEPT_COUNT_PREFIX "%s\",\"args\":{\"count\":", kept->name);
    buffer_add_uint(w->out, count);
    buffer_add_string(w->out, "}}");
}

// Names are final only now.
static bool json_finish(struct sink *sink, struct error *err) {
    struct json_writer *w = (struct json_writer *)sink;
    const struct catalog *catalog = w->catalog;
    for (uint32_t id = 1; id < catalog->processes.count; id++) {
        write_name(w, id, 0, catalog->processes.at[id].name);
        write_labels(w, id);
    }
    for (uint32_t id = 1; id < catalog->threads.count; id++)
        write_name(w, catalog->threads.at[id].process, id, catalog->threads.at[id].name);
    for (const struct diagnostic *const *kept = KEPT_EVERYWHERE; *kept; kept++)
        write_kept_count(w, *kept);
    vec_each (track, &w->tracks)
        diagnostics_count(&w->catalog->diagnostics, &COUNTERS_RENAMED, track->is_renamed);
    // Perfetto does not take an empty array for a trace.
    buffer_add_string(w->out, w->has_events ? "\n]\n" : "{\"traceEvents\":[]}\n");
    return output_ok(w->output, err);
}

static void json_close(struct sink *sink) {
    struct json_writer *w = (struct json_writer *)sink;
    vec_each (track, &w->tracks)
        vec_deinit(&track->open);
    vec_each (text, &w->class_texts)
        buffer_deinit(text);
    vec_deinit(&w->tracks);
    vec_deinit(&w->class_texts);
    distinct_ids_deinit(&w->pids);
    distinct_ids_deinit(&w->tids);
    distinct_ids_deinit(&w->counters);
    repeated_arrays_deinit(&w->arrays);
    map_deinit(&w->started_origins);
    free(w);
}

struct sink *json_writer_open(struct output *out, struct catalog *catalog) {
    struct json_writer *w = NEW(struct json_writer);
    *w = (struct json_writer){{json_put, json_finish, json_close}, out, &out->bytes, catalog};
    return &w->sink;
}
