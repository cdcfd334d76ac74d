// track_event.h: a TrackEvent that is being decoded, for the files that share that job.
#pragma once

#include "formats/perfetto/decoder.h"

static inline struct pb_field track_event_field(struct perfetto_decoder *d,
                                                const struct track_event *event, uint64_t tag) {
    return track_event_has(event, pb_number_of(tag))
               ? pb_find(event->message, tag, &d->is_malformed)
               : (struct pb_field){0};
}

// Its own or else the sequence's, or 0.
static inline uint64_t track_event_uuid(const struct perfetto_decoder *d,
                                        const struct track_event *event) {
    return track_event_has(event, TRACK_EVENT_TRACK_UUID) ? event->track_uuid
                                                          : d->sequence->defaults.track_uuid;
}

// Keeps the flows of two files apart.
static inline uint64_t perfetto_flow_id(const struct perfetto_decoder *d, uint64_t id) {
    return id ^ hash_word(d->request.source - 1);
}

// track_events.c
struct event_class track_event_class(struct perfetto_decoder *d, const struct track_event *event);
// Adds the fields that have no other use as arguments of the last event.
void track_event_add_typed_args(struct perfetto_decoder *d, struct text message);
struct place track_event_place(struct perfetto_decoder *d, const struct track_event *event);
// Adds an event like `head`, with the time, arguments, flows and log of `event`.
void track_event_add_span(struct perfetto_decoder *d, const struct track_event *event,
                          struct event head);
// The same, for an event whose type says what it is.
void track_event_add_typed(struct perfetto_decoder *d, const struct track_event *event,
                           struct place place);

// For one that has no meaning to weft: an instant on a track of its process that only has such.
void track_event_add_other(struct perfetto_decoder *d, const struct track_event *event,
                           uint32_t thread, uint32_t process);

// thread_clocks.c. Adds counters, and sets the event's thread time.
void track_event_add_thread_clocks(struct perfetto_decoder *d, struct track_event *event);

// legacy_events.c
void perfetto_decode_legacy_event(struct perfetto_decoder *d, struct track_event event);

// v8_samples.c
void perfetto_decode_v8_event(struct perfetto_decoder *d, const struct track_event *event,
                              uint32_t name, uint32_t thread, uint64_t id);

// annotations.c: these add to the last event.
void perfetto_add_annotations(struct perfetto_decoder *d, struct text fields);
// Of the current packet.
void perfetto_add_parsed_annotations(struct perfetto_decoder *d,
                                     const struct parsed_annotation *first, size_t count);
// The string of the first annotation.
struct text perfetto_annotation_text(struct perfetto_decoder *d, struct text fields);

// Where a value goes in the tree of arguments.
struct arg_key {
    uint32_t name, prefix; // strings
    unsigned depth;
};
uint32_t perfetto_arg_field(struct perfetto_decoder *d, struct arg_key key, enum value_type type);
// False, and counted, if the event's arguments are too deep or too large for another value.
bool perfetto_has_room(struct perfetto_decoder *d, struct arg_key key);
void perfetto_add_word(struct perfetto_decoder *d, struct arg_key key, enum value_type type,
                       uint64_t word);
void perfetto_add_text(struct perfetto_decoder *d, struct arg_key key, enum value_type type,
                       struct text text);

// annotation_json.c. Text that is not JSON stays a string.
void perfetto_add_json(struct perfetto_decoder *d, struct arg_key key, struct text text);
