// parser.h: the part of decoding that takes no state, and so is done on any thread.
//
// It unpacks compressed packets, and reads the fields that all packets share. Of a plain event it
// reads all the rest too, so that the decoder has only ids to look up. A plain event is what Chrome
// and the SDK mostly write: a begin, an end or an instant with an interned name and category, and
// perhaps a track, annotations, a thread time and typed arguments.
#pragma once

#include "formats/perfetto/messages.h"
#include "formats/perfetto/packets.h"

enum parsed_flag {
    IS_UNPACKED = 1 << 0, // it was in a compressed packet
    IS_PLAIN = 1 << 1,    // the rest are about a plain event
    HAS_EXTRA_VALUE = 1 << 2,
    HAS_UUID = 1 << 3,
    HAS_TYPED_FIELDS = 1 << 4,
    MAY_NAME_INLINE = 1 << 5, // as in struct track_event; only if annotations are skipped
    // It follows a plain event of the same sequence and track, and changes no state.
    CONTINUES_RUN = 1 << 6,
};

// Each goes from one CPU's cache to another's, so it is kept small.
struct parsed_packet {
    uint64_t timestamp;
    uint32_t sequence, clock_id;
    uint32_t origin;      // its offset in the parser's bytes, or that of its compressed packet
    uint32_t start, size; // for parsed_bytes
    uint8_t packet_flags; // as in struct packet
    uint8_t flags;

    // Of a plain event.
    uint8_t type, annotation_count;
    uint32_t name_iid, category_iid;
    uint64_t track_uuid, extra_value;
};

// Of a plain event.
struct parsed_annotation {
    uint64_t value;       // a number, or the size of a string
    uint32_t name_iid;    // 0 unless its name is interned and its value is a number or a string
    uint32_t start, size; // of the message, in its packet's bytes
    uint8_t type;
    uint8_t string_start; // in the message; 0 if the value is a number or a string's iid
};

// A zeroed one is ready for parser_start.
struct parser {
    // What parser_run has made. The reports are about what comes after these packets.
    VEC(struct parsed_packet) parsed;
    VEC(struct parsed_annotation) annotations; // those of each event follow each other
    struct buffer unpacked;
    struct packets packets;

    bool skips_annotations; // so that plain events have none
};

// The bytes are from `offset` in an input, and PB_PADDING zeros follow them.
void parser_start(struct parser *parser, struct text bytes, uint64_t offset);
// Parses the next packets in place of the last ones, until the end, a report, or a bound on memory.
void parser_run(struct parser *parser);
void parser_deinit(struct parser *parser);

static inline bool parser_has_ended(const struct parser *parser) {
    return packets_have_ended(&parser->packets);
}

// All of a packet with HAS_OTHER_FIELDS, and of any other, its track event.
static inline struct text parsed_bytes(const struct parser *parser,
                                       const struct parsed_packet *packet) {
    const char *base = packet->flags & IS_UNPACKED ? parser->unpacked.at : parser->packets.base;
    return (struct text){base + packet->start, packet->size};
}

static inline uint64_t parsed_offset(const struct parser *parser,
                                     const struct parsed_packet *packet) {
    return parser->packets.base_offset + packet->origin;
}
