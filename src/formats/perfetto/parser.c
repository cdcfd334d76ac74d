#include "formats/perfetto/parser.h"

#include <limits.h>

#include "base/map.h"

// Enough for the packets that Perfetto compresses together.
#define MAX_UNPACKED (2 * MIB)
enum { MAX_PARSED = 1 << 16, MAX_ANNOTATIONS = 1 << 16, STRIDE = 256 };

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

// Gives the packet's flags.
static ALWAYS_INLINE unsigned parse_if_plain(struct parser *parser, struct parsed_packet *parsed,
                                             struct text message) {
    struct track_event event = {.message = message};
    if (unlikely(!read_track_event(&event) || !is_span_type(event.type) || event.extra_count > 1 ||
                 (event.name_iid | event.category_iid) > UINT32_MAX))
        return 0;
    parsed->type = event.type;
    parsed->name_iid = event.name_iid;
    parsed->category_iid = event.category_iid;
    parsed->track_uuid = event.track_uuid;
    parsed->extra_value = event.extra_value;
    unsigned flags = IS_PLAIN | event.extra_count * HAS_EXTRA_VALUE;
    if (event.present) {
        if (event.present & SPECIAL_FIELDS)
            return 0;
        flags |= (track_event_has(&event, TRACK_EVENT_TRACK_UUID) ? HAS_UUID : 0) |
                 (event.present & ~MODELLED_FIELDS ? HAS_TYPED_FIELDS : 0);
    }
    if (parser->skips_annotations)
        return flags | event.may_name_inline * MAY_NAME_INLINE;
    return !event.annotations.size || parse_annotations(parser, &event, &parsed->annotation_count)
               ? flags
               : 0;
}

static ALWAYS_INLINE void set_head(struct parsed_packet *parsed, const struct packet *packet,
                                   uint32_t origin, uint32_t start, uint32_t size) {
    parsed->timestamp = packet->timestamp;
    parsed->sequence = packet->sequence;
    parsed->clock_id = packet->clock_id;
    parsed->origin = origin;
    parsed->start = start;
    parsed->size = size;
    parsed->packet_flags = packet->flags;
    parsed->annotation_count = 0;
}

// Where parsed_bytes will find the current packet's bytes from `at` on.
static uint32_t start_of(const struct parser *parser, const char *at) {
    return parser->packets.depth ? parser->unpacked.count : (size_t)(at - parser->packets.base);
}

static uint32_t origin_of(const struct packets *packets) {
    return packets_offset(packets) - packets->base_offset;
}

// What the plain events of a run share.
struct run {
    uint64_t sequence_and_flags, track_uuid;
};

static ALWAYS_INLINE bool continues_run(struct run *run, const struct packet *packet,
                                        unsigned flags, uint64_t track_uuid) {
    struct run before = *run;
    *run = (struct run){
        pack_pair(packet->flags << CHAR_BIT | (flags & (IS_PLAIN | HAS_UUID)), packet->sequence),
        track_uuid};
    return run->sequence_and_flags == before.sequence_and_flags &&
           track_uuid == before.track_uuid &&
           !(packet->flags & (SEQUENCE_STATE_CLEARED | FOLLOWS_LOSS));
}

// Takes up to STRIDE packets that are at hand and have only a track event, as nearly all do. False
// if the first is not one.
static NOINLINE bool parse_events(struct parser *parser) {
    struct packets *packets = &parser->packets;
    vec_reserve(&parser->parsed, parser->parsed.count + STRIDE);
    struct parsed_packet *first = parser->parsed.at + parser->parsed.count, *parsed = first;
    const char *from = packets->start = packets->at, *at = from, *end = packets->end;
    uint32_t start = start_of(parser, from), origin = origin_of(packets);
    bool is_unpacked = packets->depth;
    struct run run = {0};
    for (struct text bytes; parsed < first + STRIDE && packet_at(at, end, &bytes); parsed++) {
        struct packet packet = {0};
        if (unlikely(!read_packet(bytes, &packet) || packet.flags & HAS_OTHER_FIELDS ||
                     !packet.track_event.at))
            break;
        set_head(parsed, &packet, is_unpacked ? origin : origin + (at - from),
                 start + (packet.track_event.at - from), packet.track_event.size);
        at = bytes.at + bytes.size;
        unsigned flags = parse_if_plain(parser, parsed, packet.track_event);
        if (unlikely(!flags))
            run = (struct run){0};
        else if (continues_run(&run, &packet, flags, parsed->track_uuid))
            flags |= CONTINUES_RUN;
        parsed->flags = flags | is_unpacked * IS_UNPACKED;
    }
    if (is_unpacked)
        buffer_add(&parser->unpacked, from, at - from);
    packets->at = at;
    parser->parsed.count += parsed - first;
    return parsed > first;
}

static void parse_other_packet(struct parser *parser, struct text bytes) {
    struct packet packet = {.flags = HAS_OTHER_FIELDS};
    if (!read_packet(bytes, &packet))
        return packets_reject(&parser->packets);
    struct parsed_packet *parsed = vec_add(&parser->parsed);
    set_head(parsed, &packet, origin_of(&parser->packets), start_of(parser, bytes.at), bytes.size);
    parsed->flags = parser->packets.depth ? IS_UNPACKED : 0;
    if (parser->packets.depth)
        buffer_add_text(&parser->unpacked, bytes);
    struct pb_field field, compressed = {0};
    for (struct pb_in in = pb_over(bytes, &(bool){false}); pb_next(&in, &field);)
        if (is_compressed(field))
            compressed = field;
    packets_unpack(&parser->packets, compressed);
}

static bool must_pause(const struct parser *parser) {
    return parser->packets.reports.count || parser->parsed.count >= MAX_PARSED ||
           parser->annotations.count >= MAX_ANNOTATIONS || parser->unpacked.count >= MAX_UNPACKED;
}

void parser_run(struct parser *parser) {
    parser->parsed.count = parser->annotations.count = parser->unpacked.count = 0;
    parser->packets.reports.count = 0;
    vec_reserve(&parser->annotations, UINT8_MAX); // so that `at` is not NULL
    while (!must_pause(parser) && packets_fetch(&parser->packets)) {
        if (!parse_events(parser))
            parse_other_packet(parser, packets_take(&parser->packets));
    }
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
