// buffer.h: growing bytes, and numbers written into them as text. A zeroed buffer is empty.
#pragma once

#include <stdarg.h>

#include "base/vec.h"

struct buffer {
    char *at;
    size_t count, capacity;
};

// Makes room for `size` more bytes and gives their address, without adding them.
static inline char *buffer_room(struct buffer *buffer, size_t size) {
    vec_reserve(buffer, buffer->count + size + 1); // one more, so that `at` is never NULL
    return buffer->at + buffer->count;
}

// Adds `size` bytes with no value yet.
static inline char *buffer_extend(struct buffer *buffer, size_t size) {
    char *room = buffer_room(buffer, size);
    buffer->count += size;
    return room;
}

// Adds what was written into the room, up to `end`.
static inline void buffer_fill_to(struct buffer *buffer, const char *end) {
    buffer->count = end - buffer->at;
}

static inline void buffer_add(struct buffer *buffer, const void *bytes, size_t size) {
    if (size)
        memcpy(buffer_extend(buffer, size), bytes, size);
}

static inline void buffer_add_text(struct buffer *buffer, struct text text) {
    buffer_add(buffer, text.at, text.size);
}

static inline void buffer_add_string(struct buffer *buffer, const char *string) {
    buffer_add(buffer, string, strlen(string));
}

static inline void buffer_add_char(struct buffer *buffer, char c) {
    *buffer_extend(buffer, 1) = c;
}

static inline void buffer_repeat(struct buffer *buffer, char c, size_t count) {
    memset(buffer_extend(buffer, count), c, count);
}

static inline struct text buffer_text(const struct buffer *buffer) {
    return (struct text){buffer->at ? buffer->at : "", buffer->count};
}

// The content with a terminator, which `count` leaves out.
static inline char *buffer_string(struct buffer *buffer) {
    *buffer_room(buffer, 0) = '\0';
    return buffer->at;
}

static inline void buffer_deinit(struct buffer *buffer) {
    vec_deinit(buffer);
}

PRINTF_LIKE(2, 3) void buffer_printf(struct buffer *buffer, const char *format, ...);
PRINTF_LIKE(2, 0) void buffer_vprintf(struct buffer *buffer, const char *format, va_list args);
void buffer_add_int(struct buffer *buffer, int64_t value);
void buffer_add_uint(struct buffer *buffer, uint64_t value);
// With leading zeros, to at least `digits`, which is at most 20.
void buffer_add_digits(struct buffer *buffer, uint64_t value, unsigned digits);
// The shortest text that reads back as the same number; or inf, -inf or nan.
void buffer_add_real(struct buffer *buffer, double value);
// Two lower-case digits for each byte, with `separator` between them unless it is 0.
void buffer_add_hex(struct buffer *buffer, struct text bytes, char separator);
// The reverse, with no separator. False unless all are pairs of hex digits.
bool buffer_add_from_hex(struct buffer *buffer, struct text digits);
// Sixteen bytes as 8-4-4-4-12 lower-case digits.
void buffer_add_uuid(struct buffer *buffer, const uint8_t *bytes);
// Three digits and a unit, for people: "12.3 ms".
void buffer_add_duration(struct buffer *buffer, int64_t ns);
