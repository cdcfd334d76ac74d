// text.h: strings that must fit a fixed room. Nothing here allocates or depends on the locale.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum { NAME_SIZE = 256 }; // of a name, a category or a source file, with the null byte

// How many of `length` bytes to keep within `limit`, without splitting a UTF-8 character.
static inline size_t text_fit(const char *text, size_t length, size_t limit) {
    enum { LONGEST_TAIL = 3, TAIL_MASK = 0xc0, TAIL = 0x80 };
    if (length <= limit)
        return length;
    size_t kept = limit;
    while (kept > 0 && limit - kept < LONGEST_TAIL && (text[kept] & TAIL_MASK) == TAIL)
        kept--;
    return kept;
}

// The same for a string.
static inline size_t text_length_within(const char *text, size_t limit) {
    return text_fit(text, strnlen(text, limit + 1), limit);
}

// Copies what fits of a string that ends after `most` bytes at the latest, taking null as "".
// Returns whether that was all.
static inline bool text_copy_most(char *to, size_t size, const char *text, size_t most) {
    text = text ? text : "";
    size_t length = strnlen(text, size < most ? size : most);
    size_t kept = text_fit(text, length, size - 1);
    memcpy(to, text, kept);
    to[kept] = '\0';
    return kept == length;
}

static inline bool text_copy(char *to, size_t size, const char *text) {
    return text_copy_most(to, size, text, size);
}

// FNV-1a.
static inline uint64_t text_hash(const char *text) {
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (; *text; text++)
        hash = (hash ^ (unsigned char)*text) * UINT64_C(0x100000001b3);
    return hash;
}

// Writes the lowest digits, with no null byte, and gives their end.
static inline char *text_put_hex(char *at, uint64_t value, int digits) {
    while (digits--)
        *at++ = "0123456789abcdef"[value >> digits * 4 & 0xf];
    return at;
}

// The value of a lower-case hexadecimal digit, or -1.
static inline int hex_value(char c) {
    if (c >= '0' && c <= '9')
        return c - '0';
    return c >= 'a' && c <= 'f' ? c - 'a' + 10 : -1;
}

// Builds a string piece by piece. A piece that does not fit is left out, and sets `overflowed`.
struct builder {
    char *text;
    size_t size, length;
    bool overflowed;
};

static inline struct builder builder_on(char *text, size_t size) {
    text[0] = '\0';
    return (struct builder){.text = text, .size = size};
}

static inline void builder_add_bytes(struct builder *builder, const char *bytes, size_t count) {
    if (count >= builder->size - builder->length) {
        builder->overflowed = true;
        return;
    }
    memcpy(builder->text + builder->length, bytes, count);
    builder->length += count;
    builder->text[builder->length] = '\0';
}

static inline void builder_add(struct builder *builder, const char *text) {
    builder_add_bytes(builder, text, strlen(text));
}

static inline void builder_add_number(struct builder *builder, unsigned number) {
    char digits[sizeof "4294967295"];
    char *end = digits + sizeof digits, *first = end;
    do
        *--first = (char)('0' + number % 10);
    while (number /= 10);
    builder_add_bytes(builder, first, (size_t)(end - first));
}
