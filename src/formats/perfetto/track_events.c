// The decoder's hot path: track events, with their names, flows, logs and counters.
#include "formats/perfetto/track_event.h"
#include "formats/perfetto/typed_args.h"
#include "model/gaps.h"

static const struct diagnostic COUNTER_ARGS = {
    "perfetto_counter_arguments", SEVERITY_SKIPPED,
    "counter events with arguments, flows or a log, of which only the value is kept"};
static const struct diagnostic VALUES_UNPAIRED = {
    "perfetto_unpaired_counter_values", SEVERITY_DATA_LOSS,
    "counter values with no track, and counter events with no value"};

// Classes.

static void join_category(struct perfetto_decoder *d, struct text name) {
    perfetto_join(d, d->scratch.count ? "," : "", name);
}

static uint32_t category_of(struct perfetto_decoder *d, const struct track_event *event) {
    if (!track_event_has(event, TRACK_EVENT_CATEGORY_IIDS) &&
        !track_event_has(event, TRACK_EVENT_CATEGORIES))
        return perfetto_interned_string(d, IID_CATEGORIES, event->category_iid);
    d->scratch.count = 0;
    struct pb_repeated iids =
        pb_repeated(event->message, PB_VARINT(TRACK_EVENT_CATEGORY_IIDS), &d->is_malformed);
    for (uint64_t iid; pb_next_number(&iids, &iid);)
        join_category(d, perfetto_interned_text(d, IID_CATEGORIES, iid));
    struct pb_repeated names =
        pb_repeated(event->message, PB_BYTES(TRACK_EVENT_CATEGORIES), &d->is_malformed);
    for (struct text name; pb_next_bytes(&names, &name);)
        join_category(d, name);
    return catalog_name(d->catalog, buffer_text(&d->scratch));
}

static void read_site(struct perfetto_decoder *d, struct text location, struct event_class *class) {
    INDEX_FIELDS(d, fields, location, LOCATION_LINE);
    class->file = catalog_intern(d->catalog, fields[LOCATION_FILE].bytes);
    class->line = fields[LOCATION_LINE].value;
}

static void find_site(struct perfetto_decoder *d, uint64_t iid, struct event_class *class) {
    struct interned *entry = perfetto_lookup(d, IID_LOCATIONS, iid);
    if (!entry)
        return;
    if (!entry->is_resolved) {
        read_site(d, interned_bytes(&d->sequence->interned, entry), class);
        entry->id = class->file;
        entry->meta = class->line;
        entry->is_resolved = true;
    }
    class->file = entry->id;
    class->line = entry->meta;
}

struct event_class track_event_class(struct perfetto_decoder *d, const struct track_event *event) {
    struct event_class class = {.category = category_of(d, event)};
    class.name = event->name_iid
                     ? perfetto_interned_string(d, IID_EVENT_NAMES, event->name_iid)
                     : catalog_name(d->catalog,
                                    track_event_field(d, event, PB_BYTES(TRACK_EVENT_NAME)).bytes);
    if (track_event_has(event, TRACK_EVENT_SOURCE_LOCATION))
        read_site(d, track_event_field(d, event, PB_BYTES(TRACK_EVENT_SOURCE_LOCATION)).bytes,
                  &class);
    else if (track_event_has(event, TRACK_EVENT_SOURCE_LOCATION_IID))
        find_site(d, track_event_field(d, event, PB_VARINT(TRACK_EVENT_SOURCE_LOCATION_IID)).value,
                  &class);
    return class;
}

// Tracks.

// An event with a type names the global track if it gives the uuid 0 itself.
static ALWAYS_INLINE struct place place_of(struct perfetto_decoder *d,
                                           const struct track_event *event) {
    uint64_t uuid = track_event_uuid(d, event);
    if (unlikely(!uuid) && d->sequence->thread &&
        !(event->type && track_event_has(event, TRACK_EVENT_TRACK_UUID)))
        return perfetto_thread_place(d, d->sequence->thread);
    return likely(uuid == d->last_uuid && d->last_place.track) ? d->last_place
                                                               : perfetto_find_place(d, uuid);
}

struct place track_event_place(struct perfetto_decoder *d, const struct track_event *event) {
    return place_of(d, event);
}

static void cut_track(struct perfetto_decoder *d, uint32_t track, int64_t ts) {
    if (d->catalog->tracks.at[track].kind == TRACK_KEYS)
        batch_cut_async_spans(d->out, track, d->sequence->thread, ts);
    else
        batch_cut_spans(d->out, track, ts);
}

// The lost packets may have ended spans on the writer's own track, on that of its next event, and
// on any other that it has used.
static NOINLINE void end_gap(struct perfetto_decoder *d, uint32_t track, int64_t ts) {
    d->sequence->follows_gap = false;
    int64_t before = subtract_clamped(ts, 1);
    diagnostics_mark(&d->catalog->diagnostics,
                     (struct lost_range){&PERFETTO_PACKETS_LOST, d->request.source,
                                         d->catalog->tracks.at[track].thread, before, before,
                                         d->sequence->unmarked_losses});
    d->sequence->unmarked_losses = 0;
    map_put(&d->sequence->tracks, track, 0, true);
    map_each (used, &d->sequence->tracks)
        cut_track(d, used->a, ts);
    map_deinit(&d->sequence->tracks);
    d->sequence->last_track = 0;
    if (d->sequence->defaults.track_uuid || d->sequence->thread)
        batch_cut_spans(d->out, track_event_place(d, &(struct track_event){0}).track, ts);
}

static inline void use_track(struct perfetto_decoder *d, uint32_t track, int64_t ts) {
    if (unlikely(d->sequence->follows_gap))
        end_gap(d, track, ts);
    if (track != d->sequence->last_track)
        map_put(&d->sequence->tracks, d->sequence->last_track = track, 0, true);
}

// What an event can have besides.

void track_event_add_typed_args(struct perfetto_decoder *d, struct text message) {
    if (d->request.skip_args)
        return;
    perfetto_schema(d);
    perfetto_add_message(d, d->track_event_type, message, MODELLED_FIELDS, 0);
}

static void add_flows(struct perfetto_decoder *d, const struct track_event *event) {
    static const struct {
        uint16_t tag;
        enum flow_step step;
    } LISTS[] = {
        {PB_FIXED64(TRACK_EVENT_FLOW_IDS), FLOW_STEP},
        {PB_VARINT(TRACK_EVENT_OLD_FLOW_IDS), FLOW_STEP},
        {PB_FIXED64(TRACK_EVENT_TERMINATING_FLOW_IDS), FLOW_END},
        {PB_VARINT(TRACK_EVENT_OLD_TERMINATING_FLOW_IDS), FLOW_END},
    };
    for (size_t i = 0; i < COUNT_OF(LISTS); i++) {
        unsigned number = pb_number_of(LISTS[i].tag);
        // A writer that gives ids in both forms gives the same ones.
        bool is_repeat = i % 2 && track_event_has(event, pb_number_of(LISTS[i - 1].tag));
        if (!track_event_has(event, number) || is_repeat)
            continue;
        struct pb_repeated ids = pb_repeated(event->message, LISTS[i].tag, &d->is_malformed);
        for (uint64_t id; pb_next_number(&ids, &id);)
            batch_add_flow(d->out, (struct flow_link){perfetto_flow_id(d, id), LISTS[i].step});
    }
}

// A class has no place for it.
static void add_function_name(struct perfetto_decoder *d, const struct track_event *event) {
    struct text location = track_event_field(d, event, PB_BYTES(TRACK_EVENT_SOURCE_LOCATION)).bytes;
    uint64_t iid = track_event_field(d, event, PB_VARINT(TRACK_EVENT_SOURCE_LOCATION_IID)).value;
    const struct interned *entry = interned_find(&d->sequence->interned, IID_LOCATIONS, iid);
    if (iid && entry)
        location = interned_bytes(&d->sequence->interned, entry);
    struct text function = pb_find(location, PB_BYTES(LOCATION_FUNCTION), &d->is_malformed).bytes;
    if (function.size == 0)
        return;
    struct arg_key key = {.name = catalog_intern(d->catalog, text_of("function_name"))};
    key.prefix = catalog_intern(d->catalog, text_of("source"));
    perfetto_add_text(d, key, TYPE_STRING, function);
}

static void add_stack(struct perfetto_decoder *d, const struct track_event *event) {
    struct pb_field iid = track_event_field(d, event, PB_VARINT(TRACK_EVENT_CALLSTACK_IID));
    uint32_t stack =
        iid.tag ? perfetto_stack(d, NULL, iid.value)
                : perfetto_inline_stack(
                      d, track_event_field(d, event, PB_BYTES(TRACK_EVENT_CALLSTACK)).bytes);
    if (stack)
        batch_add_word(d->out, FIELD_STACK, stack);
}

// A span of no one thread may begin on one thread's clock and end on another's.
static ALWAYS_INLINE void add_thread_time(struct perfetto_decoder *d, uint32_t track,
                                          struct thread_cpu_time time) {
    if (!d->request.skip_args && time.ts != NO_THREAD_TIME && d->catalog->tracks.at[track].thread)
        batch_add_thread_time(d->out, time);
}

static void add_log(struct perfetto_decoder *d, const struct track_event *event,
                    struct place place) {
    INDEX_FIELDS(d, fields, track_event_field(d, event, PB_BYTES(TRACK_EVENT_LOG_MESSAGE)).bytes,
                 LOG_MESSAGE_PRIORITY);
    struct event_class class = track_event_class(d, event);
    class.name = 0;
    find_site(d, fields[LOG_MESSAGE_LOCATION_IID].value, &class);
    struct event *log = batch_start(d->out, EVENT_LOG, event->ts);
    log->subtype = level_of_priority(fields[LOG_MESSAGE_PRIORITY].value);
    log->class = catalog_class(d->catalog, class);
    log->track = place.track;
    log->thread = place.thread;
    batch_add_text(d->out, FIELD_MESSAGE,
                   perfetto_interned_text(d, IID_LOG_BODIES, fields[LOG_MESSAGE_BODY_IID].value));
}

// A log belongs to its span, so it goes after a begin and before an end.
// An end that has a name closes the innermost open span of that name, or nothing.
static unsigned end_flags(enum event_kind kind, uint32_t class) {
    return kind == EVENT_END && class ? EVENT_ENDS_BY_NAME : 0;
}

void track_event_add_span(struct perfetto_decoder *d, const struct track_event *event,
                          struct event head) {
    bool has_log = track_event_has(event, TRACK_EVENT_LOG_MESSAGE);
    struct place place = {head.flags & EVENT_KEYED ? 0 : head.track, head.thread};
    bool is_end = head.kind == EVENT_END;
    if (head.track)
        use_track(d, head.track, event->ts);
    if (has_log && is_end)
        add_log(d, event, place);
    if (!(head.flags & EVENT_KEYED))
        head.flags |= end_flags(head.kind, head.class);
    head.ts = event->ts;
    head.cpu = NO_CPU;
    batch_borrow(d->out, &head);
    add_thread_time(d, head.track, event->thread_time);
    if (event->present & STACK_FIELDS)
        add_stack(d, event);
    if (event->annotations.size)
        perfetto_add_annotations(d, event->annotations);
    if (event->present & ~MODELLED_FIELDS)
        track_event_add_typed_args(d, event->message);
    if (event->present & SITE_FIELDS && !d->request.skip_args)
        add_function_name(d, event);
    if (event->binding)
        batch_add_flow(d->out, *event->binding);
    if (event->present & FLOW_FIELDS)
        add_flows(d, event);
    if (has_log && !is_end)
        add_log(d, event, place);
}

// Counters.

static double counter_value(uint64_t tag, uint64_t word) {
    return pb_type_of(tag) == WIRE_FIXED64 ? real_from_bits(word) : (double)(int64_t)word;
}

// 0 if there is none.
static uint64_t default_extra_uuid(const struct perfetto_decoder *d, enum extra_kind kind,
                                   size_t index) {
    const struct sequence_defaults *defaults = &d->sequence->defaults;
    return index < defaults->extra_uuids[kind].count ? defaults->extra_uuids[kind].at[index] : 0;
}

// Gives what perfetto_add_counter does.
static int64_t add_extra_counter(struct perfetto_decoder *d, int64_t ts, uint64_t uuid,
                                 double value) {
    if (uuid)
        return perfetto_add_counter(d, ts, uuid, value);
    perfetto_count(d, &VALUES_UNPAIRED);
    return NO_THREAD_TIME;
}

static void add_extra_counters(struct perfetto_decoder *d, struct track_event *event,
                               enum extra_kind kind, unsigned uuid_field, uint64_t value_tag) {
    if (!track_event_has(event, pb_number_of(value_tag)))
        return;
    struct pb_repeated values = pb_repeated(event->message, value_tag, &d->is_malformed);
    struct pb_repeated uuids = pb_repeated(event->message, PB_VARINT(uuid_field), &d->is_malformed);
    uint64_t word;
    for (size_t i = 0; pb_next_number(&values, &word); i++) {
        uint64_t uuid = 0;
        if (track_event_has(event, uuid_field))
            pb_next_number(&uuids, &uuid);
        else
            uuid = default_extra_uuid(d, kind, i);
        int64_t time = add_extra_counter(d, event->ts, uuid, counter_value(value_tag, word));
        event->thread_time.ts = time == NO_THREAD_TIME ? event->thread_time.ts : time;
    }
}

static void add_counter(struct perfetto_decoder *d, const struct track_event *event) {
    struct pb_field value = track_event_field(d, event, PB_VARINT(TRACK_EVENT_COUNTER_VALUE));
    if (!value.tag)
        value = track_event_field(d, event, PB_FIXED64(TRACK_EVENT_DOUBLE_COUNTER_VALUE));
    if (!value.tag || !track_event_uuid(d, event))
        return perfetto_count(d, &VALUES_UNPAIRED);
    perfetto_add_counter(d, event->ts, track_event_uuid(d, event),
                         counter_value(value.tag, value.value));
    if (event->annotations.size || event->present & (~MODELLED_FIELDS | STACK_FIELDS | FLOW_FIELDS |
                                                     FIELD_BIT(TRACK_EVENT_LOG_MESSAGE)))
        perfetto_count(d, &COUNTER_ARGS);
}

// Events.

static enum event_kind kind_of(uint64_t type) {
    static_assert(PB_SLICE_END - PB_SLICE_BEGIN == EVENT_END &&
                      PB_INSTANT - PB_SLICE_BEGIN == EVENT_INSTANT,
                  "they are in one order");
    return type - PB_SLICE_BEGIN;
}

void track_event_add_other(struct perfetto_decoder *d, const struct track_event *event,
                           uint32_t thread, uint32_t process) {
    struct track track = {TRACK_SPANS, catalog_intern(d->catalog, text_of("Other events")),
                          .process = process};
    struct event head = {.kind = EVENT_INSTANT, .thread = thread};
    head.track = perfetto_shared_track(d, USE_OTHER_EVENTS, 0, track);
    head.class = catalog_class(d->catalog, track_event_class(d, event));
    track_event_add_span(d, event, head);
}

// A state is a span that lasts until the next. One with no name is none.
static void add_state(struct perfetto_decoder *d, const struct track_event *event,
                      struct place place) {
    use_track(d, place.track, event->ts);
    d->catalog->tracks.at[place.track].has_states = true;
    struct event *end = batch_start(d->out, EVENT_END, event->ts);
    end->subtype = SPAN_MAY_BE_ABSENT;
    end->track = place.track;
    end->thread = place.thread;
    struct event_class class = track_event_class(d, event);
    struct event head = {.kind = EVENT_BEGIN, .track = place.track, .thread = place.thread};
    head.class = catalog_class(d->catalog, class);
    if (class.name)
        track_event_add_span(d, event, head);
}

void track_event_add_typed(struct perfetto_decoder *d, const struct track_event *event,
                           struct place place) {
    if (event->type == PB_STATE)
        return add_state(d, event, place);
    if (!is_span_type(event->type))
        return track_event_add_other(d, event, place.thread,
                                     catalog_track_process(d->catalog, place.track));
    struct event head = {
        .kind = kind_of(event->type), .track = place.track, .thread = place.thread};
    head.class = catalog_class(d->catalog, track_event_class(d, event));
    track_event_add_span(d, event, head);
}

static bool find_time(struct perfetto_decoder *d, struct track_event *event,
                      struct packet_time time) {
    struct pb_field delta = track_event_field(d, event, PB_VARINT(TRACK_EVENT_DELTA_US));
    if (delta.tag)
        return perfetto_delta_time(d, delta.value, &event->ts);
    uint64_t us = track_event_field(d, event, PB_VARINT(TRACK_EVENT_ABSOLUTE_US)).value;
    if (!us)
        return perfetto_trace_time(d, time, &event->ts);
    event->ts = perfetto_implied_time(d, PB_CLOCK_MONOTONIC, us_to_ns(us));
    return true;
}

NOINLINE void perfetto_decode_track_event(struct perfetto_decoder *d, struct text message,
                                          struct packet_time time) {
    struct track_event event = {.message = message,
                                .thread_time = {NO_THREAD_TIME, NO_THREAD_TIME}};
    if (!read_track_event(&event)) {
        d->is_malformed = true;
        return;
    }
    if (!find_time(d, &event, time))
        return;
    event.present |= event.extra_count ? FIELD_BIT(TRACK_EVENT_EXTRA_VALUES) : 0;
    if (event.present & THREAD_CLOCK_FIELDS)
        track_event_add_thread_clocks(d, &event);
    add_extra_counters(d, &event, EXTRA_INTEGERS, TRACK_EVENT_EXTRA_UUIDS,
                       PB_VARINT(TRACK_EVENT_EXTRA_VALUES));
    add_extra_counters(d, &event, EXTRA_REALS, TRACK_EVENT_EXTRA_DOUBLE_UUIDS,
                       PB_FIXED64(TRACK_EVENT_EXTRA_DOUBLE_VALUES));
    if (event.type == PB_COUNTER)
        add_counter(d, &event);
    else if (track_event_has(&event, TRACK_EVENT_LEGACY))
        perfetto_decode_legacy_event(d, event);
    else
        track_event_add_typed(d, &event, place_of(d, &event));
}

// Plain events.

// A name remembers its class with the last category.
static NOINLINE uint32_t find_plain_class(struct perfetto_decoder *d,
                                          const struct parsed_packet *packet) {
    const struct interned_tables *tables = &d->sequence->interned;
    struct interned *category =
        packet->category_iid ? perfetto_lookup(d, IID_CATEGORIES, packet->category_iid) : NULL;
    struct event_class class = {.category = perfetto_entry_string(d, tables, category)};
    struct interned *name = perfetto_lookup(d, IID_EVENT_NAMES, packet->name_iid);
    class.name = perfetto_entry_string(d, tables, name);
    uint32_t id = catalog_class(d->catalog, class);
    if (name && (category || !packet->category_iid)) {
        name->meta = id;
        name->meta_key = packet->category_iid;
    }
    return id;
}

static ALWAYS_INLINE uint32_t plain_class(struct perfetto_decoder *d,
                                          const struct parsed_packet *packet) {
    const struct interned *name =
        interned_find(&d->sequence->interned, IID_EVENT_NAMES, packet->name_iid);
    return likely(name && name->meta && name->meta_key == packet->category_iid &&
                  !d->sequence->has_changed_category)
               ? name->meta
               : find_plain_class(d, packet);
}

static NOINLINE struct place plain_place(struct perfetto_decoder *d,
                                         const struct parsed_packet *packet) {
    return place_of(d,
                    &(struct track_event){
                        .present = packet->flags & HAS_UUID ? FIELD_BIT(TRACK_EVENT_TRACK_UUID) : 0,
                        .type = packet->type,
                        .track_uuid = packet->track_uuid,
                    });
}

// Finds `place` if it has no track yet. `rereads` has the flags of events whose annotations were
// not parsed, but may be wanted.
static ALWAYS_INLINE void add_plain_event(struct perfetto_decoder *d,
                                          const struct parsed_packet *packet, struct place *place,
                                          unsigned rereads) {
    const struct parsed_annotation *annotations = d->annotation;
    d->annotation += packet->annotation_count;
    int64_t ts;
    if (unlikely(!perfetto_trace_time(
            d, perfetto_packet_time(d, packet->packet_flags & HAS_TIMESTAMP), &ts)))
        return;
    struct thread_cpu_time thread_time = {NO_THREAD_TIME, NO_THREAD_TIME};
    if (packet->flags & HAS_EXTRA_VALUE)
        thread_time.ts = add_extra_counter(d, ts, default_extra_uuid(d, EXTRA_INTEGERS, 0),
                                           (double)(int64_t)packet->extra_value);
    if (unlikely(!place->track)) {
        *place = plain_place(d, packet);
        use_track(d, place->track, ts);
    }
    uint32_t class = packet->name_iid | packet->category_iid || packet->type != PB_SLICE_END
                         ? plain_class(d, packet)
                         : 0;
    struct event *added = batch_start(d->out, kind_of(packet->type), ts);
    added->flags = end_flags(added->kind, class);
    added->class = class;
    added->track = place->track;
    added->thread = place->thread;
    add_thread_time(d, place->track, thread_time);
    if (packet->annotation_count)
        perfetto_add_parsed_annotations(d, annotations, packet->annotation_count);
    if (unlikely(packet->flags & rereads))
        perfetto_add_annotations(d, parsed_bytes(&d->queue.current.parser, packet));
    if (packet->flags & HAS_TYPED_FIELDS)
        track_event_add_typed_args(d, parsed_bytes(&d->queue.current.parser, packet));
}

void perfetto_add_plain_events(struct perfetto_decoder *d) {
    const struct parsed_packet *first = d->packet,
                               *last = vec_last(&d->queue.current.parser.parsed);
    unsigned rereads =
        d->request.skip_args && d->sequence->names_encoded_args ? IS_PLAIN : MAY_NAME_INLINE;
    struct place place = {0};
    for (const struct parsed_packet *packet = first;; d->packet = ++packet) {
        add_plain_event(d, packet, &place, rereads);
        if (packet == last || !(packet[1].flags & CONTINUES_RUN) || batch_is_full(d->out) ||
            d->is_malformed)
            return;
    }
}
