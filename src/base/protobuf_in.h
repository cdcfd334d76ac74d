// protobuf_in.h: reads protobuf's wire format where it lies, with no tree of objects.
//
// PB_PADDING readable bytes must follow every message, so that a field is checked once, after it
// has been read. A message ends at its first malformed field, which sets the caller's
// `*is_malformed`. So one flag serves a message and all that are inside it.
#pragma once

#include "base/cursor.h"
#include "base/protobuf.h"

enum { PB_PADDING = 32 };

// Zeroed, it is a field that is absent.
struct pb_field {
    uint64_t tag;
    uint64_t value;    // of a number, as its bits
    struct text bytes; // of a string or a message
};

struct pb_in {
    const char *at, *end;
    bool *is_malformed;
};

static inline struct pb_in pb_over(struct text message, bool *is_malformed) {
    return (struct pb_in){message.at, message.size ? message.at + message.size : message.at,
                          is_malformed};
}

static inline uint64_t pb_number_of(uint64_t tag) {
    return tag >> WIRE_TYPE_BITS;
}

static inline enum wire_type pb_type_of(uint64_t tag) {
    return tag & ((1 << WIRE_TYPE_BITS) - 1);
}

// Joins the low seven bits of each byte.
static ALWAYS_INLINE uint64_t join_septets(uint64_t word) {
    word = (word & 0x007f007f007f007f) | (word & 0x7f007f007f007f00) >> 1;
    word = (word & 0x00003fff00003fff) | (word & 0x3fff00003fff0000) >> 2;
    return (word & 0x000000000fffffff) | (word & 0x0fffffff00000000) >> 4;
}

// Leaves `in->at` past the end if the varint is cut or too long.
static ALWAYS_INLINE uint64_t pb_read_varint(struct pb_in *in) {
    const uint8_t *at = (const uint8_t *)in->at;
    if (likely(at[0] < 0x80)) {
        in->at++;
        return at[0];
    }
    if (at[1] < 0x80) {
        in->at += 2;
        return (at[0] & 0x7f) | at[1] << 7;
    }
    uint64_t word = load_le64(at), stops = ~word & 0x8080808080808080;
    if (likely(stops)) {
        in->at += __builtin_ctzll(stops) / 8 + 1;
        return join_septets(word & (stops ^ (stops - 1)));
    }
    uint64_t value = join_septets(word) | (uint64_t)(at[8] & 0x7f) << 56;
    if (at[8] < 0x80) {
        in->at += MAX_VARINT_SIZE - 1;
        return value;
    }
    in->at = at[9] < 0x80 ? in->at + MAX_VARINT_SIZE : in->end + 1;
    return value | (uint64_t)at[9] << 63;
}

// For a value that is as likely to have one byte as two, which a branch would often guess wrong.
static ALWAYS_INLINE uint64_t pb_read_uneven_varint(struct pb_in *in) {
    uint64_t low = (uint8_t)in->at[0], has_more = low >> 7, high = (uint8_t)in->at[1] & -has_more;
    if (unlikely(high >= 0x80))
        return pb_read_varint(in);
    in->at += 1 + has_more;
    return (low & 0x7f) | high << 7;
}

static ALWAYS_INLINE uint64_t pb_read_fixed64(struct pb_in *in) {
    in->at += sizeof(uint64_t);
    return load_le64(in->at - sizeof(uint64_t));
}

// Reads all that follows a field's tag but the content of a string or a message, whose size is not
// checked. False if that is no field, or is cut.
static ALWAYS_INLINE bool pb_read_value(struct pb_in *in, uint64_t tag, struct pb_field *field) {
    *field = (struct pb_field){.tag = tag};
    enum wire_type type = pb_type_of(tag);
    if (type == WIRE_VARINT) {
        field->value = pb_read_varint(in);
    } else if (type == WIRE_BYTES) {
        uint64_t size = pb_read_varint(in);
        field->bytes = (struct text){in->at, MIN(size, SIZE_MAX)};
    } else if (type == WIRE_FIXED64) {
        field->value = pb_read_fixed64(in);
    } else if (type == WIRE_FIXED32) {
        field->value = load_le32(in->at);
        in->at += sizeof(uint32_t);
    } else {
        return false;
    }
    return in->at <= in->end && pb_number_of(tag);
}

static ALWAYS_INLINE bool pb_read_head(struct pb_in *in, struct pb_field *field) {
    return pb_read_value(in, pb_read_varint(in), field);
}

// For hot loops, which switch on the tag and then read the value that it calls for:
//     while (in.at < in.end) switch (tag = pb_read_varint(&in)) { ... }
// What is malformed leaves `in->at` past the end, so such a loop checks once, with pb_end.

// Passes over the next field's tag if it is this one, of one byte.
static ALWAYS_INLINE bool pb_take_tag(struct pb_in *in, uint8_t tag) {
    if ((uint8_t)*in->at != tag || in->at >= in->end)
        return false;
    in->at++;
    return true;
}

static ALWAYS_INLINE struct text pb_read_bytes(struct pb_in *in) {
    uint64_t size = pb_read_varint(in);
    const char *start = in->at;
    if (unlikely(start > in->end || size > (size_t)(in->end - start))) {
        in->at = in->end + 1;
        return (struct text){in->end, 0};
    }
    in->at += size;
    return (struct text){start, size};
}

static ALWAYS_INLINE void pb_skip(struct pb_in *in, uint64_t tag) {
    struct pb_field field;
    bool fits = pb_read_value(in, tag, &field) && field.bytes.size <= (size_t)(in->end - in->at);
    in->at = fits ? in->at + field.bytes.size : in->end + 1;
}

// False if the message was malformed.
static ALWAYS_INLINE bool pb_end(const struct pb_in *in) {
    if (unlikely(in->at != in->end))
        *in->is_malformed = true;
    return in->at == in->end;
}

// For all other loops.

static ALWAYS_INLINE bool pb_next(struct pb_in *in, struct pb_field *field) {
    if (in->at == in->end)
        return false;
    if (likely(pb_read_head(in, field) && field->bytes.size <= (size_t)(in->end - in->at))) {
        in->at += field->bytes.size;
        return true;
    }
    *in->is_malformed = true;
    in->at = in->end;
    return false;
}

// The last field with this tag.
struct pb_field pb_find(struct text message, uint64_t tag, bool *is_malformed);
// Puts the last field of each number below `count` at that index of `fields`, and zeroes the rest.
void pb_index(struct text message, struct pb_field *fields, size_t count, bool *is_malformed);

static inline bool pb_is_message(struct text bytes) {
    bool is_malformed = false;
    pb_find(bytes, 0, &is_malformed);
    return !is_malformed;
}

// Goes through a repeated field.
struct pb_repeated {
    struct pb_in message, packed;
    uint64_t tag;
};

static inline struct pb_repeated pb_repeated(struct text message, uint64_t tag,
                                             bool *is_malformed) {
    return (struct pb_repeated){.message = pb_over(message, is_malformed), .tag = tag};
}

bool pb_next_bytes(struct pb_repeated *repeated, struct text *bytes);
// For varints and 64-bit words, whether they are packed or not.
bool pb_next_number(struct pb_repeated *repeated, uint64_t *value);
