#include "formats/perfetto/parser.h"

// Enough for the packets that Perfetto compresses together.
#define MAX_UNPACKED (2 * MIB)
enum { MAX_PARSED = 1 << 16, MAX_ANNOTATIONS = 1 << 16 };

// What a plain event cannot have.
#define SPECIAL_FIELDS (MODELLED_FIELDS & ~FIELD_BIT(TRACK_EVENT_TRACK_UUID))

static ALWAYS_INLINE void parse_annotation(struct parsed_annotation *parsed, struct text message,
                                           const char *event_start) {
    bool is_malformed = false; // it then has no value, so the decoder reads it again
    struct annotation annotation = read_annotation(message, &is_malformed);
    struct text string = annotation.value.bytes;
    size_t string_start = string.at ? string.at - message.at : 0;
    enum value_type type = annotation_type(annotation.value);
    bool is_leaf = type > TYPE_NULL && type <= TYPE_STRING && string_start <= UINT8_MAX;
    *parsed = (struct parsed_annotation){
        .value = string.at ? string.size : annotation.value.value,
        .name_iid = is_leaf && annotation.name_iid <= UINT32_MAX ? annotation.name_iid : 0,
        .start = message.at - event_start,
        .size = message.size,
        .type = type,
        .string_start = string_start,
    };
}

// False if there are too many.
static ALWAYS_INLINE bool parse_annotations(struct parser *parser, const struct track_event *event,
                                            uint8_t *count) {
    vec_reserve(&parser->annotations, parser->annotations.count + UINT8_MAX);
    struct parsed_annotation *first = parser->annotations.at + parser->annotations.count;
    size_t done = 0;
    struct text message;
    for (struct pb_in in = pb_over(event->annotations, NULL); next_annotation(&in, &message);) {
        if (unlikely(done == UINT8_MAX))
            return false;
        parse_annotation(&first[done++], message, event->message.at);
    }
    parser->annotations.count += *count = done;
    return true;
}

static ALWAYS_INLINE void parse_if_plain(struct parser *parser, struct parsed_packet *parsed,
                                         struct text message) {
    struct track_event event = {.message = message};
    if (!read_track_event(&event) || event.present & SPECIAL_FIELDS || !is_span_type(event.type) ||
        event.extra_count > 1 || (event.name_iid | event.category_iid) > UINT32_MAX)
        return;
    if (event.annotations.size && !parse_annotations(parser, &event, &parsed->annotation_count))
        return;
    parsed->flags |= IS_PLAIN | (event.extra_count ? HAS_EXTRA_VALUE : 0) |
                     (track_event_has(&event, TRACK_EVENT_TRACK_UUID) ? HAS_UUID : 0) |
                     (event.present & ~MODELLED_FIELDS ? HAS_TYPED_FIELDS : 0);
    parsed->type = event.type;
    parsed->name_iid = event.name_iid;
    parsed->category_iid = event.category_iid;
    parsed->track_uuid = event.track_uuid;
    parsed->extra_value = event.extra_value;
}

static ALWAYS_INLINE struct parsed_packet *
add_packet(struct parser *parser, const struct packet *packet, struct text kept) {
    const struct packets *packets = &parser->packets;
    struct parsed_packet *parsed = vec_add(&parser->parsed);
    *parsed = (struct parsed_packet){
        .timestamp = packet->timestamp,
        .sequence = packet->sequence,
        .clock_id = packet->clock_id,
        .origin = packets_offset(packets) - packets->base_offset,
        .start = packets->depth ? parser->unpacked.count : (size_t)(kept.at - packets->base),
        .size = kept.size,
        .packet_flags = packet->flags,
        .flags = packets->depth ? IS_UNPACKED : 0,
    };
    if (packets->depth)
        buffer_add_text(&parser->unpacked, kept);
    return parsed;
}

static NOINLINE void parse_other_packet(struct parser *parser, struct packet packet,
                                        struct text bytes) {
    packet.flags |= HAS_OTHER_FIELDS;
    add_packet(parser, &packet, bytes);
    struct pb_field field, compressed = {0};
    for (struct pb_in in = pb_over(bytes, &(bool){false}); pb_next(&in, &field);)
        if (is_compressed(field))
            compressed = field;
    packets_unpack(&parser->packets, compressed);
}

static ALWAYS_INLINE void parse_packet(struct parser *parser, struct text bytes) {
    struct packet packet = {0};
    if (unlikely(!read_packet(bytes, &packet)))
        packets_reject(&parser->packets);
    else if (unlikely(packet.flags & HAS_OTHER_FIELDS || !packet.track_event.at))
        parse_other_packet(parser, packet, bytes);
    else
        parse_if_plain(parser, add_packet(parser, &packet, packet.track_event), packet.track_event);
}

static ALWAYS_INLINE bool must_pause(const struct parser *parser) {
    return parser->packets.reports.count || parser->parsed.count >= MAX_PARSED ||
           parser->annotations.count >= MAX_ANNOTATIONS || parser->unpacked.count >= MAX_UNPACKED;
}

void parser_run(struct parser *parser) {
    parser->parsed.count = parser->annotations.count = parser->unpacked.count = 0;
    parser->packets.reports.count = 0;
    for (struct text bytes; !must_pause(parser) && packets_next(&parser->packets, &bytes);)
        parse_packet(parser, bytes);
    memset(buffer_room(&parser->unpacked, PB_PADDING), 0, PB_PADDING);
}

void parser_start(struct parser *parser, struct text bytes, uint64_t offset) {
    packets_start_bytes(&parser->packets, bytes, offset);
}

void parser_deinit(struct parser *parser) {
    vec_deinit(&parser->parsed);
    vec_deinit(&parser->annotations);
    buffer_deinit(&parser->unpacked);
    packets_deinit(&parser->packets);
}
