// The sink, and track events.
#include "formats/perfetto/writer.h"

#include "formats/perfetto/kept_counts.h"
#include "formats/perfetto/perfetto.h"

struct interning start_interning(struct buffer *out, uint32_t sequence, unsigned table,
                                 uint64_t iid) {
    struct interning interning;
    interning.packet = start_packet(out, sequence);
    interning.data = pb_open(out, PACKET_INTERNED_DATA);
    interning.entry = pb_open(out, table);
    pb_varint(out, INTERNED_IID, iid);
    return interning;
}

void end_interning(struct buffer *out, struct interning interning) {
    pb_close(out, interning.entry);
    pb_close(out, interning.data);
    pb_close(out, interning.packet);
}

void intern_text(struct buffer *out, uint32_t sequence, unsigned table, uint64_t iid,
                 struct text text) {
    struct interning interning = start_interning(out, sequence, table, iid);
    pb_text(out, INTERNED_TEXT, text);
    end_interning(out, interning);
}

static void put_clock(struct buffer *out, unsigned clock, int64_t time) {
    size_t entry = pb_open(out, SNAPSHOT_CLOCKS);
    pb_varint(out, SNAPSHOT_CLOCK_ID, clock);
    pb_varint(out, SNAPSHOT_CLOCK_TIME, time);
    pb_close(out, entry);
}

void relate_clock(struct buffer *out, unsigned clock, int64_t time, int64_t trace_time) {
    size_t packet = start_packet(out, MAIN_SEQUENCE),
           snapshot = pb_open(out, PACKET_CLOCK_SNAPSHOT);
    put_clock(out, PB_CLOCK_BOOTTIME, trace_time);
    put_clock(out, clock, time);
    pb_close(out, snapshot);
    pb_close(out, packet);
}

// Interned ids start at 1, and the empty string's id is 0.
static inline uint64_t string_iid(struct perfetto_writer *w, unsigned table, uint32_t string) {
    uint8_t *tables = vec_slot(&w->interned_strings, string);
    if (unlikely(!(*tables >> table & 1))) {
        *tables |= 1 << table;
        intern_text(w->out, MAIN_SEQUENCE, table, string + 1, catalog_text(w->catalog, string));
    }
    return string + 1;
}

static uint64_t intern_site(struct perfetto_writer *w, uint32_t class) {
    struct interning interning =
        start_interning(w->out, MAIN_SEQUENCE, INTERNED_SOURCE_LOCATIONS, class);
    pb_text(w->out, LOCATION_FILE, catalog_text(w->catalog, w->catalog->classes.at[class].file));
    pb_varint(w->out, LOCATION_LINE, w->catalog->classes.at[class].line);
    end_interning(w->out, interning);
    return class;
}

static inline uint64_t annotation_iid(struct perfetto_writer *w, uint32_t field) {
    uint32_t *iid = vec_slot(&w->annotation_names, field);
    if (unlikely(!*iid)) {
        uint32_t name = w->catalog->fields.at[field].name;
        *iid = string_iid(w, INTERNED_ANNOTATION_NAMES, name);
        // Readers make underscores of these.
        diagnostics_count(&w->catalog->diagnostics, &KEYS_RENAMED,
                          strpbrk(catalog_text(w->catalog, name).at, ".[]") != NULL);
    }
    return *iid;
}

static void put_annotation(struct perfetto_writer *w, unsigned field, const struct detail *detail);

static NOINLINE void put_other_value(struct perfetto_writer *w, enum value_type type,
                                     const struct detail *detail) {
    struct buffer *packet = &w->events;
    diagnostics_count(&w->catalog->diagnostics, &VALUES_RETYPED,
                      type == TYPE_KOID || type == TYPE_BYTES || type == TYPE_UNKNOWN);
    switch (type) {
    case TYPE_KOID:
        return pb_varint(packet, ANNOTATION_UINT, detail->data->natural);
    case TYPE_BYTES:
        w->text.count = 0;
        buffer_add_hex(&w->text, detail_text(detail), 0);
        return pb_text(packet, ANNOTATION_STRING, buffer_text(&w->text));
    case TYPE_STRUCT:
    case TYPE_ARRAY:
        if (detail->size == 0) // an annotation must have a value
            pb_text(packet, ANNOTATION_JSON, text_of(type == TYPE_STRUCT ? "{}" : "[]"));
        detail_each_child (child, detail)
            put_annotation(
                w, type == TYPE_STRUCT ? ANNOTATION_DICT_ENTRIES : ANNOTATION_ARRAY_VALUES, child);
        return;
    default: // Perfetto aborts on the JSON text null
        return pb_text(packet, ANNOTATION_NESTED, text_of(""));
    }
}

static void put_annotation(struct perfetto_writer *w, unsigned field, const struct detail *detail) {
    static const uint8_t VARINT_FIELDS[VALUE_TYPES] = {[TYPE_INT] = ANNOTATION_INT,
                                                       [TYPE_UINT] = ANNOTATION_UINT,
                                                       [TYPE_POINTER] = ANNOTATION_POINTER,
                                                       [TYPE_BOOL] = ANNOTATION_BOOL};
    struct buffer *packet = &w->events;
    enum value_type type = w->catalog->fields.at[detail->field].type;
    size_t annotation = pb_open(packet, field);
    if (field != ANNOTATION_ARRAY_VALUES)
        pb_varint(packet, ANNOTATION_NAME_IID, annotation_iid(w, detail->field));
    if (VARINT_FIELDS[type])
        pb_varint(packet, VARINT_FIELDS[type], detail->data->natural);
    else if (type == TYPE_REAL)
        pb_fixed64(packet, ANNOTATION_DOUBLE, detail->data->natural);
    else if (type == TYPE_STRING)
        pb_text(packet, ANNOTATION_STRING, detail_text(detail));
    else
        put_other_value(w, type, detail);
    pb_close(packet, annotation);
}

static NOINLINE void encode_class(struct perfetto_writer *w, uint32_t id, struct buffer *fields) {
    const struct event_class *class = &w->catalog->classes.at[id];
    if (class->name)
        pb_varint(fields, TRACK_EVENT_NAME_IID, string_iid(w, INTERNED_EVENT_NAMES, class->name));
    if (class->category)
        pb_varint(fields, TRACK_EVENT_CATEGORY_IIDS,
                  string_iid(w, INTERNED_CATEGORIES, class->category));
    if (class->file || class->line)
        pb_varint(fields, TRACK_EVENT_SOURCE_LOCATION_IID, intern_site(w, id));
}

static char *put_class(struct perfetto_writer *w, char *at, uint32_t class) {
    struct class_fields *fields = vec_slot(&w->class_fields, class);
    if (unlikely(fields->size == 0)) {
        w->text.count = 0;
        encode_class(w, class, &w->text);
        memcpy(fields->bytes, buffer_text(&w->text).at, fields->size = w->text.count);
    }
    memcpy(at, fields->bytes, sizeof fields->bytes);
    return at + fields->size;
}

static void put_details(struct perfetto_writer *w, const struct event *event) {
    event_each_detail (detail, event) {
        const struct flow_link *link = detail_flow(detail);
        if (detail->field >= FIRST_ARG_FIELD)
            put_annotation(w, TRACK_EVENT_ANNOTATIONS, detail);
        else if (detail->field == FIELD_STACK)
            pb_varint(&w->events, TRACK_EVENT_CALLSTACK_IID,
                      span_stack_iid(w, detail->data->natural));
        else if (link)
            pb_fixed64(&w->events,
                       link->step == FLOW_BEGIN ? TRACK_EVENT_FLOW_IDS
                                                : TRACK_EVENT_TERMINATING_FLOW_IDS,
                       link->id);
    }
}

static ALWAYS_INLINE char *put_field(char *at, unsigned field, enum wire_type type,
                                     uint64_t value) {
    return put_varint(put_varint(at, PB_TAG(field, type)), value);
}

// The fields that every event has go through one pointer, which the compiler keeps in a register.
// An end has no name, since it would close nothing if that differed from its begin's.
static void write_track_event(struct perfetto_writer *w, const struct event *event) {
    static const uint8_t TYPES[EVENT_KINDS] = {[EVENT_BEGIN] = PB_SLICE_BEGIN,
                                               [EVENT_END] = PB_SLICE_END,
                                               [EVENT_INSTANT] = PB_INSTANT,
                                               [EVENT_COUNTER] = PB_COUNTER};
    enum { HEAD_FIELDS = 6 };
    struct buffer *out = &w->events;
    uint64_t uuid = vec_slot(&w->tracks, event->track)->uuid;
    if (unlikely(!uuid))
        uuid = describe_track(w, event->track);
    char *at = buffer_room(out, HEAD_FIELDS * (1 + MAX_VARINT_SIZE) + sizeof(struct class_fields));
    const char *start = out->at;
    at = put_field(at, PB_TRACE_PACKET, WIRE_BYTES, 0);
    size_t packet = at - start;
    at = put_field(at, PACKET_SEQUENCE_ID, WIRE_VARINT, MAIN_SEQUENCE);
    at = put_field(at, PACKET_TIMESTAMP, WIRE_VARINT, event->ts);
    at = put_field(at, PACKET_TRACK_EVENT, WIRE_BYTES, 0);
    size_t body = at - start;
    at = put_field(at, TRACK_EVENT_TYPE, WIRE_VARINT, TYPES[event->kind]);
    at = put_field(at, TRACK_EVENT_TRACK_UUID, WIRE_VARINT, uuid);
    if (event->kind == EVENT_BEGIN || event->kind == EVENT_INSTANT)
        at = put_class(w, at, event->class);
    out->count = at - start;
    if (event->kind == EVENT_COUNTER)
        pb_fixed64(out, TRACK_EVENT_DOUBLE_COUNTER_VALUE, bits_of_real(event->value));
    put_details(w, event);
    pb_close(out, body);
    pb_close(out, packet);
}

static bool perfetto_put(struct sink *sink, const struct batch *in, struct error *err) {
    struct perfetto_writer *w = (struct perfetto_writer *)sink;
    count_repeated_arrays(&w->arrays, w->catalog, in, true);
    vec_each (event, &in->events) {
        if (likely(event->kind <= EVENT_COUNTER))
            write_track_event(w, event);
        else if (event_is_scheduling(event))
            write_scheduling_event(w, event);
        else
            write_profile_event(w, event);
    }
    buffer_add_text(w->out, buffer_text(&w->events));
    w->events.count = 0;
    output_drain(w->output);
    return output_ok(w->output, err);
}

void perfetto_write_losses(struct sink *sink) {
    struct perfetto_writer *w = (struct perfetto_writer *)sink;
    kept_counts_write(w->out, &w->catalog->diagnostics, &w->written_counts, w->is_embedded);
}

static bool perfetto_finish(struct sink *sink, struct error *err) {
    struct perfetto_writer *w = (struct perfetto_writer *)sink;
    finish_profiles(w);
    describe_the_rest(w);
    perfetto_write_losses(sink);
    const struct source *source = catalog_wall_clock_source(w->catalog);
    if (source && source->moment >= 0)
        relate_clock(w->out, PB_CLOCK_REALTIME, source->wall_time, source->moment);
    return output_ok(w->output, err);
}

static void perfetto_close(struct sink *sink) {
    struct perfetto_writer *w = (struct perfetto_writer *)sink;
    buffer_deinit(&w->events);
    buffer_deinit(&w->text);
    vec_deinit(&w->interned_strings);
    vec_deinit(&w->class_fields);
    vec_deinit(&w->annotation_names);
    repeated_arrays_deinit(&w->arrays);
    vec_deinit(&w->described_processes);
    vec_deinit(&w->described_threads);
    vec_deinit(&w->tracks);
    vec_deinit(&w->cpu_priorities);
    vec_deinit(&w->kernel_symbols);
    distinct_ids_deinit(&w->tids);
    distinct_ids_deinit(&w->cpus);
    diagnostics_deinit(&w->written_counts);
    profile_writer_free(w->profiles);
    free(w);
}

struct sink *perfetto_writer_open(struct output *out, struct catalog *catalog) {
    struct perfetto_writer *w = NEW(struct perfetto_writer);
    w->sink = (struct sink){perfetto_put, perfetto_finish, perfetto_close};
    w->output = out;
    w->out = &out->bytes;
    w->catalog = catalog;
    size_t packet = start_packet(w->out, MAIN_SEQUENCE);
    pb_varint(w->out, PACKET_SEQUENCE_FLAGS, SEQUENCE_STATE_CLEARED);
    pb_close(w->out, packet);
    return &w->sink;
}

struct sink *perfetto_embedded_writer_open(struct output *out, struct catalog *catalog) {
    struct sink *sink = perfetto_writer_open(out, catalog);
    ((struct perfetto_writer *)sink)->is_embedded = true;
    return sink;
}
