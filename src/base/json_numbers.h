// json_numbers.h: the values of JSON's numbers, and of strings that hold numbers.
//
// Beyond JSON, these take a plus, leading zeros and a point at either end. The texts come from a
// scanner, so a word can be loaded from anywhere in them, and no digit follows them.
#pragma once

#include "base/cursor.h"

enum { WORD_DIGITS = sizeof(uint64_t), US_DECIMALS = 3, NS_PER_US = 1000 };

// How many of the word's bytes, from the lowest, are digits.
static ALWAYS_INLINE unsigned leading_digits(uint64_t word) {
    uint64_t values = word ^ EACH_BYTE('0');
    uint64_t others = ((values + EACH_BYTE(0x80 - 10)) | values) & EACH_BYTE(0x80);
    return others ? (unsigned)__builtin_ctzll(others) / 8 : WORD_DIGITS;
}

static ALWAYS_INLINE const char *skip_digits(const char *at) {
    unsigned count;
    while (unlikely((count = leading_digits(load_le64(at))) == WORD_DIGITS))
        at += WORD_DIGITS;
    return at + count;
}

// The value of the word's first `count` digits, which is at least one. It joins neighbours: digits
// into pairs, those into fours, and those into the whole.
static ALWAYS_INLINE uint64_t value_of_digits(uint64_t word, unsigned count) {
    word = (word & EACH_BYTE(0x0f)) << 8 * (WORD_DIGITS - count);
    word = (word * (10 << 8 | 1)) >> 8 & UINT64_C(0x00ff00ff00ff00ff);
    word = (word * (100 << 16 | 1)) >> 16 & UINT64_C(0x0000ffff0000ffff);
    return word * (UINT64_C(10000) << 32 | 1) >> 32;
}

extern const uint64_t POWERS_OF_TEN[WORD_DIGITS + 1];

// Reads up to 16 digits, and gives their end.
static ALWAYS_INLINE const char *read_digits(const char *at, uint64_t *value) {
    uint64_t word = load_le64(at);
    unsigned count = leading_digits(word);
    *value = likely(count) ? value_of_digits(word, count) : 0;
    if (count < WORD_DIGITS)
        return at + count;
    word = load_le64(at += WORD_DIGITS);
    count = leading_digits(word);
    if (count)
        *value = *value * POWERS_OF_TEN[count] + value_of_digits(word, count);
    return at + count;
}

enum number_form { NOT_A_NUMBER, FORM_INTEGER, FORM_REAL }; // the last includes inf and nan

enum number_form json_number_form(struct text text);
// False if it is not a number.
bool json_real(struct text text, double *value);
// Of FORM_INTEGER. False unless it is from -2^63 to 2^64 - 1; the upper half of that `is_unsigned`.
bool json_integer(struct text text, uint64_t *value, bool *is_unsigned);
// From microseconds, to the nearest. False if it is not a number, or does not fit.
bool json_nanoseconds(struct text text, int64_t *ns);
