#include "formats/perfetto/recognize.h"

#include "base/escape.h"
#include "base/protobuf_in.h"
#include "formats/perfetto/fields.h"
#include "formats/perfetto/packet_kinds.h"

// Evidence is known fields, and packets that end where the next starts. Chance gives each about
// once in a hundred tries. The more places are tried, the more it takes.
enum { EVIDENCE_AT_START = 4, EVIDENCE_AFTER_DAMAGE = 6, EVIDENCE_ANYWHERE = 16 };
enum {
    MAX_STEPS = 64,
    MAX_TRAILER_SIZE = 64, // of the small fields that follow a packet's content
    START_SIZE = 4096,
};

struct inspection {
    unsigned known_fields, boundaries, steps;
    unsigned telling_fields, doubtful_fields; // see weigh_field
    bool is_faulty;
    bool has_large_field; // which runs on past the bytes at hand, as it would in a packet
};

static bool starts_like_message(struct text bytes) {
    struct pb_in in = pb_over(bytes, NULL);
    struct pb_field field;
    for (unsigned steps = 0; steps < MAX_STEPS && in.end - in.at > PB_PADDING; steps++) {
        if (!pb_read_head(&in, &field) || field.bytes.size > MAX_PACKET_SIZE)
            return false;
        if (field.bytes.size >= (size_t)(in.end - in.at))
            return steps > 0;
        in.at += field.bytes.size;
    }
    return bytes.size > PB_PADDING;
}

// 0 if the message does not start with a field. `content` is as much of the field as is at hand.
static uint64_t first_field(struct text message, struct text *content) {
    struct pb_in in = pb_over(message, NULL);
    struct pb_field field;
    if (message.size == 0 || !pb_read_head(&in, &field))
        return 0;
    *content = (struct text){in.at, MIN(field.bytes.size, (size_t)(in.end - in.at))};
    return field.tag;
}

// Whether the content starts as Perfetto's own for a field with a low number.
static bool has_own_shape(uint64_t tag, struct text content) {
    struct text inner = {0};
    uint64_t first = first_field(content, &inner);
    bool has_numbered_entry = first_field(inner, &content) == PB_VARINT(INTERNED_IID);
    switch (tag) {
    case PB_BYTES(PACKET_FTRACE_EVENTS):
        return first == PB_VARINT(BUNDLE_CPU) ||
               (first == PB_BYTES(BUNDLE_EVENT) && has_numbered_entry);
    case PB_BYTES(PACKET_PROCESS_TREE):
        return (first == PB_BYTES(TREE_PROCESSES) || first == PB_BYTES(TREE_THREADS)) &&
               has_numbered_entry;
    case PB_BYTES(PACKET_CLOCK_SNAPSHOT):
        return first == PB_BYTES(SNAPSHOT_CLOCKS) && has_numbered_entry;
    default:
        return false;
    }
}

// Any protobuf has fields with low numbers, and many are a repeated field 1 at the top. So such a
// field speaks for Perfetto only if its content does.
static void weigh_field(struct inspection *look, uint64_t tag, struct text content) {
    enum { FIRST_RARE_NUMBER = 16 }; // whose tag has two bytes
    uint64_t number = pb_number_of(tag);
    bool is_known = packet_field_tag(number) != 0;
    bool is_telling = is_known && (number >= PACKET_TIMESTAMP || has_own_shape(tag, content));
    look->known_fields += is_known;
    look->telling_fields += is_telling;
    look->doubtful_fields += !is_telling && number < FIRST_RARE_NUMBER;
}

// `missing` bytes of the packet are not at hand.
static void inspect_fields(struct inspection *look, struct text packet, size_t missing) {
    struct pb_in in = pb_over(packet, NULL);
    struct pb_field field;
    while (in.at < in.end && look->steps++ < MAX_STEPS) {
        if (!pb_read_head(&in, &field)) {
            look->is_faulty = !missing || in.at <= in.end;
            return;
        }
        size_t at_hand = in.end - in.at;
        uint64_t proper_tag = packet_field_tag(pb_number_of(field.tag));
        look->is_faulty =
            (proper_tag && field.tag != proper_tag) || field.bytes.size > at_hand + missing;
        if (look->is_faulty)
            return;
        weigh_field(look, field.tag, (struct text){in.at, MIN(field.bytes.size, at_hand)});
        if (field.bytes.size > at_hand) {
            look->has_large_field =
                at_hand + missing - field.bytes.size <= MAX_TRAILER_SIZE ||
                (proper_tag && starts_like_message((struct text){in.at, at_hand}));
            return;
        }
        in.at += field.bytes.size;
    }
}

// Stops at the first fault.
static struct inspection inspect(struct text bytes) {
    struct inspection look = {0};
    struct pb_in in = pb_over(bytes, NULL);
    struct pb_field packet;
    while (in.at < in.end && !look.is_faulty && look.steps++ < MAX_STEPS) {
        look.is_faulty = *in.at != PB_BYTES(PB_TRACE_PACKET);
        if (look.is_faulty || !pb_read_head(&in, &packet))
            break;
        size_t at_hand = MIN(packet.bytes.size, (size_t)(in.end - in.at));
        look.is_faulty = packet.bytes.size > MAX_PACKET_SIZE;
        if (!look.is_faulty)
            inspect_fields(&look, (struct text){in.at, at_hand}, packet.bytes.size - at_hand);
        in.at += at_hand;
        if (look.known_fields && load_le64(in.at) == 0) // a file can have a tail of zeros
            in.at = in.end;
        look.boundaries += !look.is_faulty && at_hand == packet.bytes.size &&
                           (in.at == in.end || *in.at == PB_BYTES(PB_TRACE_PACKET));
    }
    return look;
}

static bool is_convincing(struct inspection look, unsigned evidence) {
    return look.telling_fields && look.known_fields + look.boundaries >= evidence;
}

// A packet starts with the byte that is a newline in text.
static bool is_plain_text(struct text bytes) {
    uint32_t code_point;
    for (size_t at = 0, size; at < MIN(bytes.size, START_SIZE); at += size) {
        size = utf8_decode(text_skip(bytes, at), &code_point);
        if (size == 0 || code_point == 0 ||
            (code_point < ' ' && !strchr("\t\n\r\f\033", (int)code_point)))
            return false;
    }
    return true;
}

bool starts_like_trace(struct text head) {
    if (head.size == 0 || *head.at != PB_BYTES(PB_TRACE_PACKET) || is_plain_text(head))
        return false;
    struct inspection look = inspect(head);
    bool is_plausible = !look.is_faulty && (look.telling_fields || !look.doubtful_fields);
    if (is_convincing(look, EVIDENCE_AT_START) ||
        (is_plausible && (look.boundaries || (look.has_large_field && head.size >= START_SIZE))))
        return true;
    for (size_t at = 1; at < MIN(head.size, START_SIZE); at++)
        if (is_convincing(inspect(text_skip(head, at)), EVIDENCE_ANYWHERE))
            return true;
    return false;
}

bool starts_with_packets(struct text bytes) {
    struct inspection look = inspect(bytes);
    return is_convincing(look, EVIDENCE_AFTER_DAMAGE) ||
           (!look.is_faulty && look.known_fields && look.boundaries);
}
