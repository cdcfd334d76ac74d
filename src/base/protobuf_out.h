// protobuf_out.h: writes protobuf's wire format straight into a buffer, with no tree of objects.
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/protobuf.h"

static ALWAYS_INLINE char *put_varint(char *at, uint64_t value) {
    for (; value >= 0x80; value >>= 7)
        *at++ = (char)(value | 0x80);
    *at = (char)value;
    return at + 1;
}

static inline void add_varint(struct buffer *out, uint64_t value) {
    char *at = buffer_room(out, MAX_VARINT_SIZE);
    out->count += put_varint(at, value) - at;
}

// Adds a field's tag and then a varint.
static ALWAYS_INLINE void pb_head(struct buffer *out, unsigned field, enum wire_type type,
                                  uint64_t value) {
    char *at = buffer_room(out, 2 * MAX_VARINT_SIZE);
    out->count += put_varint(put_varint(at, PB_TAG(field, type)), value) - at;
}

static ALWAYS_INLINE void pb_varint(struct buffer *out, unsigned field, uint64_t value) {
    pb_head(out, field, WIRE_VARINT, value);
}

static inline void pb_fixed64(struct buffer *out, unsigned field, uint64_t value) {
    char *at = buffer_room(out, 2 * MAX_VARINT_SIZE), *word = put_varint(at, PB_FIXED64(field));
    store_le64(word, value);
    out->count += word + sizeof value - at;
}

static inline void pb_text(struct buffer *out, unsigned field, struct text text) {
    pb_head(out, field, WIRE_BYTES, text.size);
    buffer_add_text(out, text);
}

// Starts a nested message, which lasts until pb_close is given the result.
static ALWAYS_INLINE size_t pb_open(struct buffer *out, unsigned field) {
    pb_head(out, field, WIRE_BYTES, 0);
    return out->count;
}

void pb_close_long(struct buffer *out, size_t start);

// Most messages are short, so one byte is kept for the size, and a longer message is moved.
static ALWAYS_INLINE void pb_close(struct buffer *out, size_t start) {
    if (likely(out->count - start < 0x80))
        out->at[start - 1] = (char)(out->count - start);
    else
        pb_close_long(out, start);
}
