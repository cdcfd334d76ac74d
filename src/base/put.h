// put.h: writes texts and decimal numbers where the caller has made room, for the hottest loops.
//
// Each function gives the end of its text. A number may overwrite up to DIGITS_ROOM bytes.
#pragma once

#include "base/cursor.h"

enum { DIGITS_ROOM = 24, WORD_DIGITS = 8 };
#define WORD_DIGITS_LIMIT UINT64_C(100000000)
#define WORD_OF_ZEROS UINT64_C(0x3030303030303030)

static ALWAYS_INLINE char *put_text(char *at, struct text text) {
    return (char *)memcpy(at, text.at, text.size) + text.size;
}

static ALWAYS_INLINE char *put_string(char *at, const char *string) {
    return put_text(at, text_of(string));
}

// A digit in each byte, the first in the lowest. Each step divides all its lanes at once, by a
// multiplication that is exact for their range.
static ALWAYS_INLINE uint64_t spread_digits(uint32_t value) {
    uint64_t fours = value / 10000 | (uint64_t)(value % 10000) << 32;
    uint64_t hundreds = fours * 10486 >> 20 & 0x0000007f0000007f;
    uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
    uint64_t tens = twos * 103 >> 10 & 0x000f000f000f000f;
    return tens | (twos - 10 * tens) << 8;
}

// These two take a value below WORD_DIGITS_LIMIT.

static ALWAYS_INLINE char *put_eight_digits(char *at, uint32_t value) {
    store_le64(at, spread_digits(value) | WORD_OF_ZEROS);
    return at + WORD_DIGITS;
}

static ALWAYS_INLINE char *put_first_digits(char *at, uint32_t value) {
    uint64_t digits = spread_digits(value);
    unsigned zeros = __builtin_ctzll(digits | UINT64_C(1) << 56) / 8;
    store_le64(at, (digits | WORD_OF_ZEROS) >> 8 * zeros);
    return at + WORD_DIGITS - zeros;
}

static ALWAYS_INLINE char *put_uint(char *at, uint64_t value) {
    if (value < WORD_DIGITS_LIMIT)
        return put_first_digits(at, value);
    uint64_t high = value / WORD_DIGITS_LIMIT;
    if (high < WORD_DIGITS_LIMIT)
        at = put_first_digits(at, high);
    else
        at = put_eight_digits(put_first_digits(at, high / WORD_DIGITS_LIMIT),
                              high % WORD_DIGITS_LIMIT);
    return put_eight_digits(at, value % WORD_DIGITS_LIMIT);
}

static ALWAYS_INLINE char *put_int(char *at, int64_t value) {
    *at = '-';
    return put_uint(at + (value < 0), value < 0 ? -(uint64_t)value : (uint64_t)value);
}

// All but the last eight digits of a number. A zeroed one has none.
struct high_digits {
    uint64_t value;
    size_t size;
    char text[DIGITS_ROOM];
};

// For ids and times, whose high digits seldom change from one to the next.
static ALWAYS_INLINE char *put_int_near(char *at, int64_t value, struct high_digits *last) {
    uint64_t size = value < 0 ? -(uint64_t)value : (uint64_t)value, high = size / WORD_DIGITS_LIMIT;
    *at = '-';
    at += value < 0;
    if (high == 0)
        return put_first_digits(at, size);
    if (unlikely(high != last->value)) {
        last->value = high;
        last->size = put_uint(last->text, high) - last->text;
    }
    memcpy(at, last->text, 2 * (size_t)WORD_DIGITS);
    return put_eight_digits(at + last->size, size - high * WORD_DIGITS_LIMIT);
}

// With leading zeros, to at least `digits`, which is at most DIGITS_ROOM.
static inline char *put_padded(char *at, uint64_t value, size_t digits) {
    char text[DIGITS_ROOM];
    size_t size = put_uint(text, value) - text, zeros = digits - MIN(size, digits);
    memset(at, '0', DIGITS_ROOM);
    return put_text(at + zeros, (struct text){text, size});
}

// The nine digits after a second's point.
static ALWAYS_INLINE char *put_nanoseconds(char *at, uint32_t ns) {
    *at = (char)('0' + ns / WORD_DIGITS_LIMIT);
    return put_eight_digits(at + 1, ns % WORD_DIGITS_LIMIT);
}
