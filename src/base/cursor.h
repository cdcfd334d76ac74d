// cursor.h: checked reads from bytes in memory.
//
// A read past the end gives zero or nothing, empties the cursor and sets `overrun`, so a decoder
// checks once for each record.
#pragma once

#include <endian.h>

#include "base/base.h"

// A word that has this in all of its bytes.
#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (uint8_t)(byte))

static inline uint32_t load_le32(const void *at) {
    uint32_t word;
    memcpy(&word, at, sizeof word);
    return le32toh(word);
}

static inline uint64_t load_le64(const void *at) {
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return le64toh(word);
}

// An integer of 1, 2, 4 or 8 bytes.
static ALWAYS_INLINE uint64_t load_unsigned(const void *at, size_t size, bool is_big_endian) {
    uint64_t word = 0;
    switch (size) { // so that each copy has a constant size
    case 1:
        return *(const uint8_t *)at;
    case 2:
        memcpy(&word, at, 2);
        break;
    case 4:
        memcpy(&word, at, 4);
        break;
    default:
        memcpy(&word, at, 8);
    }
    return unlikely(is_big_endian) ? be64toh(word) >> (64 - 8 * size) : le64toh(word);
}

static inline void store_le64(void *at, uint64_t value) {
    value = htole64(value);
    memcpy(at, &value, sizeof value);
}

static inline double real_from_bits(uint64_t bits) {
    double real;
    memcpy(&real, &bits, sizeof real);
    return real;
}

static inline double real_from_float_bits(uint32_t bits) {
    float real;
    memcpy(&real, &bits, sizeof real);
    return real;
}

static inline uint64_t bits_of_real(double real) {
    uint64_t bits;
    memcpy(&bits, &real, sizeof bits);
    return bits;
}

// Turns a real's bits into an integer that sorts as the real does, and back.
static inline int64_t sortable_bits(uint64_t bits) {
    return (int64_t)(bits >> 63 ? bits ^ INT64_MAX : bits);
}

struct cursor {
    const char *at, *end;
    bool overrun;
};

static inline struct cursor cursor_over(struct text bytes) {
    return (struct cursor){bytes.at, bytes.at + bytes.size, false};
}

static inline size_t cursor_left(const struct cursor *c) {
    return c->end - c->at;
}

static inline void cursor_fail(struct cursor *c) {
    c->at = c->end;
    c->overrun = true;
}

static inline struct text cursor_take(struct cursor *c, uint64_t size) {
    if (unlikely(size > cursor_left(c))) {
        cursor_fail(c);
        return (struct text){c->end, 0};
    }
    c->at += size;
    return (struct text){c->at - size, size};
}

static inline uint64_t cursor_le64(struct cursor *c) {
    struct text word = cursor_take(c, sizeof(uint64_t));
    return likely(word.size) ? load_le64(word.at) : 0;
}

static ALWAYS_INLINE uint64_t cursor_unsigned(struct cursor *c, size_t size, bool is_big_endian) {
    struct text bytes = cursor_take(c, size);
    return likely(bytes.size) ? load_unsigned(bytes.at, size, is_big_endian) : 0;
}
