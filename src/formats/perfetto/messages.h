// messages.h: reads the fields of the messages that most of a trace is made of. This takes no
// state, so any thread may do it.
#pragma once

#include "base/protobuf_in.h"
#include "formats/perfetto/fields.h"
#include "model/catalog.h"
#include "model/event.h"

// TracePacket.

// Beside a packet's own flags.
enum {
    FOLLOWS_LOSS = 1 << 2,
    HAS_TIMESTAMP = 1 << 3,
    HAS_OTHER_FIELDS = 1 << 4,
    HAS_MACHINE = 1 << 5
};

struct packet {
    uint64_t timestamp;
    uint32_t sequence, flags, clock_id;
    struct text track_event;
};

static ALWAYS_INLINE void read_packet_field(struct pb_in *in, uint64_t tag, struct packet *packet) {
    if (tag == PB_VARINT(PACKET_TIMESTAMP)) {
        packet->timestamp = pb_read_varint(in);
        packet->flags |= HAS_TIMESTAMP;
    } else if (tag == PB_BYTES(PACKET_TRACK_EVENT)) {
        packet->track_event = pb_read_bytes(in);
    } else if (tag == PB_VARINT(PACKET_SEQUENCE_ID)) {
        packet->sequence = pb_read_varint(in);
    } else if (tag == PB_VARINT(PACKET_SEQUENCE_FLAGS)) {
        packet->flags |= pb_read_varint(in) & (SEQUENCE_STATE_CLEARED | SEQUENCE_NEEDS_STATE);
    } else if (tag == PB_VARINT(PACKET_TRUSTED_UID) || tag == PB_VARINT(PACKET_TRUSTED_PID)) {
        pb_read_varint(in);
    } else if (tag == PB_VARINT(PACKET_CLOCK_ID)) {
        packet->clock_id = pb_read_varint(in);
    } else if (tag == PB_VARINT(PACKET_STATE_CLEARED)) {
        packet->flags |= pb_read_varint(in) ? SEQUENCE_STATE_CLEARED : 0;
    } else if (tag == PB_VARINT(PACKET_PREVIOUS_DROPPED)) {
        packet->flags |= pb_read_varint(in) ? FOLLOWS_LOSS : 0;
    } else {
        packet->flags |= HAS_OTHER_FIELDS | (tag == PB_VARINT(PACKET_MACHINE_ID) ? HAS_MACHINE : 0);
        pb_skip(in, tag);
    }
}

// False if it is malformed.
static ALWAYS_INLINE bool read_packet(struct text bytes, struct packet *packet) {
    struct pb_in in = {bytes.at, bytes.at + bytes.size};
    // Most writers keep to this order. Unrolled, it takes no jump from one field to the next.
    static const uint8_t USUAL[] = {
        PB_VARINT(PACKET_SEQUENCE_FLAGS), PB_VARINT(PACKET_TIMESTAMP),
        PB_BYTES(PACKET_TRACK_EVENT),     PB_VARINT(PACKET_TRUSTED_UID),
        PB_VARINT(PACKET_SEQUENCE_ID),    PB_VARINT(PACKET_SEQUENCE_FLAGS)};
#pragma GCC unroll 8
    for (size_t i = 0; i < COUNT_OF(USUAL); i++)
        if (pb_take_tag(&in, USUAL[i]))
            read_packet_field(&in, USUAL[i], packet);
    while (in.at < in.end)
        read_packet_field(&in, pb_read_varint(&in), packet);
    return in.at == in.end;
}

// TrackEvent.

// The fields of most events. The others are looked up in `message` if `present` has them.
struct track_event {
    struct text message;
    // A bit for the number of each other field, of the uuid, and of categories after the first. The
    // last bit is for all higher numbers too.
    uint64_t present;
    uint64_t type, track_uuid, name_iid, category_iid;
    uint64_t extra_value;    // the last that is not packed
    unsigned extra_count;    // of those; they are not in `present`
    struct text annotations; // the part of the message from the first to the last
    bool may_name_inline;    // one of them does not start with the iid of its name

    // The decoder adds these.
    int64_t ts;
    struct thread_cpu_time thread_time;
    const struct flow_link *binding; // from a legacy event's bind_id, or NULL
};

#define FIELD_BIT(number) (UINT64_C(1) << (number))
enum { LAST_FIELD_BIT = 63 };

#define PLAIN_FIELDS                                                                               \
    (FIELD_BIT(TRACK_EVENT_TYPE) | FIELD_BIT(TRACK_EVENT_TRACK_UUID) |                             \
     FIELD_BIT(TRACK_EVENT_NAME_IID) | FIELD_BIT(TRACK_EVENT_CATEGORY_IIDS) |                      \
     FIELD_BIT(TRACK_EVENT_ANNOTATIONS))
#define SITE_FIELDS                                                                                \
    (FIELD_BIT(TRACK_EVENT_SOURCE_LOCATION) | FIELD_BIT(TRACK_EVENT_SOURCE_LOCATION_IID))
#define FLOW_FIELDS                                                                                \
    (FIELD_BIT(TRACK_EVENT_FLOW_IDS) | FIELD_BIT(TRACK_EVENT_TERMINATING_FLOW_IDS) |               \
     FIELD_BIT(TRACK_EVENT_OLD_FLOW_IDS) | FIELD_BIT(TRACK_EVENT_OLD_TERMINATING_FLOW_IDS))
#define COUNTER_FIELDS                                                                             \
    (FIELD_BIT(TRACK_EVENT_COUNTER_VALUE) | FIELD_BIT(TRACK_EVENT_DOUBLE_COUNTER_VALUE) |          \
     FIELD_BIT(TRACK_EVENT_EXTRA_UUIDS) | FIELD_BIT(TRACK_EVENT_EXTRA_VALUES) |                    \
     FIELD_BIT(TRACK_EVENT_EXTRA_DOUBLE_UUIDS) | FIELD_BIT(TRACK_EVENT_EXTRA_DOUBLE_VALUES))
#define THREAD_CLOCK_FIELDS                                                                        \
    (FIELD_BIT(TRACK_EVENT_THREAD_DELTA_US) | FIELD_BIT(TRACK_EVENT_THREAD_ABSOLUTE_US) |          \
     FIELD_BIT(TRACK_EVENT_INSTRUCTIONS_DELTA) | FIELD_BIT(TRACK_EVENT_INSTRUCTIONS))
#define STACK_FIELDS (FIELD_BIT(TRACK_EVENT_CALLSTACK) | FIELD_BIT(TRACK_EVENT_CALLSTACK_IID))
#define MODELLED_FIELDS                                                                            \
    (PLAIN_FIELDS | SITE_FIELDS | FLOW_FIELDS | COUNTER_FIELDS | THREAD_CLOCK_FIELDS |             \
     STACK_FIELDS | FIELD_BIT(TRACK_EVENT_NAME) | FIELD_BIT(TRACK_EVENT_CATEGORIES) |              \
     FIELD_BIT(TRACK_EVENT_LEGACY) | FIELD_BIT(TRACK_EVENT_LOG_MESSAGE) |                          \
     FIELD_BIT(TRACK_EVENT_DELTA_US) | FIELD_BIT(TRACK_EVENT_ABSOLUTE_US))

static inline bool track_event_has(const struct track_event *event, unsigned number) {
    return event->present & FIELD_BIT(number);
}

static inline bool is_span_type(uint64_t type) {
    return type >= PB_SLICE_BEGIN && type <= PB_INSTANT;
}

// The field is at `start`.
static ALWAYS_INLINE void read_event_field(struct pb_in *in, uint64_t tag, const char *start,
                                           struct track_event *event) {
    if (tag == PB_VARINT(TRACK_EVENT_TYPE)) {
        event->type = pb_read_varint(in);
    } else if (tag == PB_VARINT(TRACK_EVENT_NAME_IID)) {
        event->name_iid = pb_read_uneven_varint(in);
    } else if (tag == PB_VARINT(TRACK_EVENT_CATEGORY_IIDS) && !event->category_iid) {
        event->category_iid = pb_read_varint(in);
    } else if (tag == PB_BYTES(TRACK_EVENT_ANNOTATIONS)) {
        event->may_name_inline |= *pb_read_bytes(in).at != PB_VARINT(ANNOTATION_NAME_IID);
        if (!event->annotations.at)
            event->annotations.at = start;
        event->annotations.size = in->at - event->annotations.at;
    } else if (tag == PB_VARINT(TRACK_EVENT_EXTRA_VALUES)) {
        event->extra_value = pb_read_uneven_varint(in);
        event->extra_count++;
    } else if (tag == PB_VARINT(TRACK_EVENT_TRACK_UUID)) {
        event->track_uuid = pb_read_varint(in);
        event->present |= FIELD_BIT(TRACK_EVENT_TRACK_UUID);
    } else {
        event->present |= FIELD_BIT(MIN(pb_number_of(tag), LAST_FIELD_BIT));
        pb_skip(in, tag);
    }
}

// False if its message is malformed.
static ALWAYS_INLINE bool read_track_event(struct track_event *event) {
    struct pb_in in = {event->message.at, event->message.at + event->message.size};
    static const uint8_t USUAL[] = {
        PB_VARINT(TRACK_EVENT_EXTRA_VALUES), PB_VARINT(TRACK_EVENT_CATEGORY_IIDS),
        PB_BYTES(TRACK_EVENT_ANNOTATIONS),   PB_VARINT(TRACK_EVENT_TYPE),
        PB_VARINT(TRACK_EVENT_NAME_IID),     PB_VARINT(TRACK_EVENT_TYPE)};
#pragma GCC unroll 8
    for (size_t i = 0; i < COUNT_OF(USUAL); i++)
        if (pb_take_tag(&in, USUAL[i]))
            read_event_field(&in, USUAL[i], in.at - 1, event);
    while (in.at < in.end) {
        const char *start = in.at;
        read_event_field(&in, pb_read_varint(&in), start, event);
    }
    return in.at == in.end;
}

// Goes through the `annotations` of an event that is well formed.
static ALWAYS_INLINE bool next_annotation(struct pb_in *fields, struct text *message) {
    while (fields->at < fields->end) {
        uint64_t tag = pb_read_varint(fields);
        if (likely(tag == PB_BYTES(TRACK_EVENT_ANNOTATIONS))) {
            *message = pb_read_bytes(fields);
            return true;
        }
        pb_skip(fields, tag);
    }
    return false;
}

// DebugAnnotation.

struct annotation {
    uint64_t name_iid;
    struct text name;
    struct pb_field value; // for a dictionary or an array, one of its members
};

// One that is malformed has no value.
static ALWAYS_INLINE struct annotation read_annotation(struct text message, bool *is_malformed) {
    struct annotation annotation = {0};
    struct pb_in in = pb_over(message, is_malformed);
    if (message.size && pb_take_tag(&in, PB_VARINT(ANNOTATION_NAME_IID)))
        annotation.name_iid = pb_read_varint(&in);
    while (in.at < in.end) {
        uint64_t tag = pb_read_varint(&in);
        switch (tag) {
        case PB_VARINT(ANNOTATION_NAME_IID):
            annotation.name_iid = pb_read_varint(&in);
            break;
        case PB_BYTES(ANNOTATION_NAME):
            annotation.name = pb_read_bytes(&in);
            break;
        case PB_VARINT(ANNOTATION_BOOL):
        case PB_VARINT(ANNOTATION_UINT):
        case PB_VARINT(ANNOTATION_INT):
        case PB_VARINT(ANNOTATION_POINTER):
        case PB_VARINT(ANNOTATION_STRING_IID):
            annotation.value = (struct pb_field){tag, pb_read_varint(&in)};
            break;
        case PB_FIXED64(ANNOTATION_DOUBLE):
            annotation.value = (struct pb_field){tag, pb_read_fixed64(&in)};
            break;
        case PB_BYTES(ANNOTATION_STRING):
        case PB_BYTES(ANNOTATION_NESTED):
        case PB_BYTES(ANNOTATION_JSON):
        case PB_BYTES(ANNOTATION_DICT_ENTRIES):
        case PB_BYTES(ANNOTATION_ARRAY_VALUES):
        case PB_BYTES(ANNOTATION_PROTO):
            annotation.value = (struct pb_field){tag, .bytes = pb_read_bytes(&in)};
            break;
        default:
            pb_skip(&in, tag);
        }
    }
    if (unlikely(!pb_end(&in)))
        annotation.value = (struct pb_field){0};
    return annotation;
}

static ALWAYS_INLINE enum value_type annotation_type(struct pb_field value) {
    static const uint8_t TYPES[] = {[ANNOTATION_BOOL] = TYPE_BOOL,
                                    [ANNOTATION_UINT] = TYPE_UINT,
                                    [ANNOTATION_INT] = TYPE_INT,
                                    [ANNOTATION_DOUBLE] = TYPE_REAL,
                                    [ANNOTATION_POINTER] = TYPE_POINTER,
                                    [ANNOTATION_STRING] = TYPE_STRING,
                                    [ANNOTATION_STRING_IID] = TYPE_STRING,
                                    [ANNOTATION_NESTED] = TYPE_UNKNOWN,
                                    [ANNOTATION_JSON] = TYPE_UNKNOWN,
                                    [ANNOTATION_PROTO] = TYPE_UNKNOWN,
                                    [ANNOTATION_DICT_ENTRIES] = TYPE_STRUCT,
                                    [ANNOTATION_ARRAY_VALUES] = TYPE_ARRAY};
    return TYPES[pb_number_of(value.tag)];
}
