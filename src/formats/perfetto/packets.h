// packets.h: cuts an input into packets, unpacks the compressed ones, and finds the next packet
// after damage.
//
// A packet's bytes stay in place until the next is asked for, and PB_PADDING bytes follow them.
#pragma once

#include "base/protobuf_in.h"
#include "formats/perfetto/fields.h"
#include "model/stream.h"

enum { MAX_COMPRESSION_DEPTH = 2 };

// The content of a compressed packet, which is unpacked a piece at a time.
struct unpacking {
    struct text packed;
    struct codec *codec; // NULL once it has ended
    struct buffer plain;
    const char *outer_at, *outer_end;
};

struct packets {
    const char *at, *end; // what is at hand and unread, in the innermost layer
    const char *start;    // of the current packet
    struct input *in;
    uint64_t rejected;                  // the sizes of malformed packets, added up
    bool has_ended;                     // the input has no more than its window
    const struct read_request *request; // for reports; NULL to make none

    struct unpacking layers[MAX_COMPRESSION_DEPTH];
    unsigned depth;
    uint64_t outermost_offset; // of the compressed packet that is being read
    uint64_t allowance;        // the bytes that it may still unpack to
};

void packets_init(struct packets *p, struct input *in, const struct read_request *request);
void packets_deinit(struct packets *p);

bool packets_fetch(struct packets *p, struct text *packet);

// Takes the next packet if all of it is at hand.
static ALWAYS_INLINE bool packets_take(struct packets *p, struct text *packet) {
    struct pb_in in = {p->at + 1, p->end};
    uint64_t size = pb_read_varint(&in);
    if (unlikely(*p->at != PB_BYTES(PB_TRACE_PACKET) || in.at > in.end ||
                 size > (size_t)(in.end - in.at)))
        return false;
    *packet = (struct text){in.at, size};
    p->start = p->at;
    p->at = in.at + size;
    return true;
}

// False at the end of the input.
static ALWAYS_INLINE bool packets_next(struct packets *p, struct text *packet) {
    return likely(packets_take(p, packet)) || packets_fetch(p, packet);
}

static inline bool is_compressed(struct pb_field field) {
    return field.tag == PB_BYTES(PACKET_ZLIB_PACKETS) || field.tag == PB_BYTES(PACKET_ZSTD_PACKETS);
}

// Has the packets in a compressed field of the current one come next.
void packets_unpack(struct packets *p, struct pb_field field);
// For a current packet that is not made of fields: its size may be wrong too.
void packets_reject(struct packets *p);

// Where the current packet starts in the input, or the compressed one that it is in.
uint64_t packets_offset(const struct packets *p);
// Puts a line in the diagnostics, with the file and that byte.
COLD PRINTF_LIKE(3, 4) void packets_report(const struct packets *p,
                                           const struct diagnostic *diagnostic, const char *format,
                                           ...);
