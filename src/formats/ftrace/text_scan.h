// text_scan.h: steps over a line of ftrace's text. The byte after a line may be read, and is a CR,
// an LF or a zero, so a loop over digits or spaces needs no bound.
#pragma once

#include "base/base.h"

enum { MOST_SAFE_DIGITS = 18 }; // of a decimal that fits an int64_t

static inline bool is_digit(char c) {
    return (unsigned char)(c - '0') < 10;
}

static inline bool is_word_char(char c) {
    return (unsigned char)((c | ' ') - 'a') < 26 || is_digit(c) || c == '_';
}

static inline const char *skip_spaces(const char *at) {
    while (*at == ' ')
        at++;
    return at;
}

// For a line that is a frame of a stack, `=> name`, gives the place after the arrow; or else NULL.
static inline const char *after_arrow(const char *at) {
    at += strspn(at, " \t");
    return at[0] == '=' && at[1] == '>' ? at + 2 : NULL;
}

static inline struct text text_between(const char *start, const char *end) {
    return (struct text){start, end - start};
}

static inline struct text without_spaces(struct text text) {
    while (text.size && text.at[text.size - 1] == ' ')
        text.size--;
    while (text.size && *text.at == ' ')
        text = text_skip(text, 1);
    return text;
}

// Each gives the place after the number, or NULL if there is none that fits.
static inline const char *scan_decimal(const char *at, int64_t *number) {
    const char *start = at;
    uint64_t sum = 0;
    for (; is_digit(*at); at++)
        sum = sum * 10 + (*at - '0');
    *number = (int64_t)sum;
    return (size_t)(at - start - 1) < MOST_SAFE_DIGITS ? at : NULL;
}

static inline const char *scan_signed(const char *at, int64_t *number) {
    bool is_negative = *at == '-';
    at = scan_decimal(at + is_negative, number);
    if (is_negative && at)
        *number = -*number;
    return at;
}

// With or without "0x".
static inline const char *scan_hex(const char *at, uint64_t *number) {
    const char *start = at += at[0] == '0' && at[1] == 'x' ? 2 : 0;
    for (*number = 0; is_digit(*at) || (unsigned char)((*at | ' ') - 'a') < 6; at++)
        *number = *number << 4 | (is_digit(*at) ? *at - '0' : (*at | ' ') - 'a' + 10);
    return (size_t)(at - start - 1) < 2 * sizeof *number ? at : NULL;
}

// Of a number that may have a point, in units of 10 to the power of -`places`, which is at most 9.
static inline const char *scan_fixed_point(const char *at, unsigned places, int64_t *number) {
    static const int64_t SCALES[] = {1,      10,      100,      1000,      10000,
                                     100000, 1000000, 10000000, 100000000, 1000000000};
    int64_t whole, part = 0;
    const char *point = scan_decimal(at, &whole), *end = point;
    if (point && *point == '.')
        end = scan_decimal(point + 1, &part);
    size_t given = end && end > point ? end - point - 1 : 0;
    if (!end || given > places || __builtin_mul_overflow(whole, SCALES[places], number) ||
        __builtin_add_overflow(*number, part * SCALES[places - given], number))
        return NULL;
    return end;
}
