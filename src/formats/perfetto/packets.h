// packets.h: finds the packets in an input or in bytes, unpacks the compressed ones, and finds the
// next packet after damage.
//
// A packet's bytes stay in place until the next is asked for, and PB_PADDING bytes follow them.
// Nothing here touches the catalog, so any thread may do it.
#pragma once

#include "base/input.h"
#include "base/protobuf_in.h"
#include "formats/perfetto/fields.h"
#include "model/diagnostics.h"

enum { MAX_COMPRESSION_DEPTH = 2, MAX_CAUSE_SIZE = 160 };

// What is amiss at one place, on its way to the diagnostics.
struct packet_report {
    const struct diagnostic *diagnostic;
    uint64_t offset;
    bool is_unpacked; // the place is inside the compressed packet at `offset`
    char cause[MAX_CAUSE_SIZE];
};

// The content of a compressed packet, which is unpacked a part at a time.
struct unpacking {
    struct text packed;
    struct codec *codec; // NULL once it has ended
    struct buffer plain;
    const char *outer_at, *outer_end;
};

// A zeroed one is ready for either of the functions that start it.
struct packets {
    const char *at, *end;              // what is at hand and unread, in the innermost layer
    const char *start;                 // of the current packet
    VEC(struct packet_report) reports; // for the caller to take

    struct input *in; // NULL once it has no more than what is at hand
    bool is_live, is_cut_off;
    const char *base; // of the outermost bytes at hand
    uint64_t base_offset;
    int64_t may_reject;     // the bytes of malformed packets that may still be looked into
    uint64_t doubted_until; // an offset; before it, packets_cut trusts no packet's size

    struct unpacking layers[MAX_COMPRESSION_DEPTH];
    unsigned depth;
    uint64_t outermost_offset; // of the compressed packet that is being read
    uint64_t allowance;        // the bytes that it may still unpack to
};

void packets_start_input(struct packets *p, struct input *in);
// The bytes are from `offset` in an input, and PB_PADDING zeros follow them.
void packets_start_bytes(struct packets *p, struct text bytes, uint64_t offset);
void packets_deinit(struct packets *p);

// Takes bytes that can be read apart from the rest: whole packets up to `size`, or one larger one,
// or all that is left. Or else it passes over damage, makes one report, and gives no bytes.
// It looks inside few packets, and unpacks none.
struct text packets_cut(struct packets *p, size_t size);

// For a live input: whether enough has come for that to take a step.
bool packets_have_come(struct packets *p, const struct input *in);

// False unless a packet starts at `at`, and all of it is before `end`.
static ALWAYS_INLINE bool packet_at(const char *at, const char *end, struct text *packet) {
    struct pb_in in = {at + 1, end};
    uint64_t size = pb_read_varint(&in);
    *packet = (struct text){in.at, size};
    return likely(*at == PB_BYTES(PB_TRACE_PACKET) && in.at <= in.end &&
                  size <= (size_t)(in.end - in.at));
}

// Brings all of the next packet to hand. False at the end, or on making a report.
bool packets_fetch(struct packets *p);
// Makes that packet the current one.
struct text packets_take(struct packets *p);

static inline bool packets_have_ended(const struct packets *p) {
    return p->at == p->end && p->depth == 0 && !p->in;
}

// Where the current packet starts in the input, or the compressed one that it is in.
static inline uint64_t packets_offset(const struct packets *p) {
    return p->depth ? p->outermost_offset : p->base_offset + (p->start - p->base);
}

static inline bool is_compressed(struct pb_field field) {
    return field.tag == PB_BYTES(PACKET_ZLIB_PACKETS) || field.tag == PB_BYTES(PACKET_ZSTD_PACKETS);
}

// Has the packets in a compressed field of the current one come next.
void packets_unpack(struct packets *p, struct pb_field field);
// For a current packet that is not made of fields: its size may be wrong too.
void packets_reject(struct packets *p);
