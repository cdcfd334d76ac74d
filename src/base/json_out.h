// json_out.h: writes JSON into a buffer, with the commas where they belong.
//
// A `key` is NULL for a member of an array.
#pragma once

#include "base/escape.h"

static inline void put_key(struct buffer *out, const char *key) {
    char last = out->count ? out->at[out->count - 1] : '[';
    if (last != '[' && last != '{' && last != ':')
        buffer_add_char(out, ',');
    if (key)
        buffer_printf(out, "\"%s\":", key);
}

static inline void put_open(struct buffer *out, const char *key, char bracket) {
    put_key(out, key);
    buffer_add_char(out, bracket);
}

static inline void put_close(struct buffer *out, char bracket) {
    buffer_add_char(out, bracket);
}

static inline bool javascript_would_round(int64_t value) {
    const int64_t most = INT64_C(1) << 53;
    return value > most || value < -most;
}

// What JavaScript would round is a string of digits. Number() and BigInt() take either.
static inline void put_integer(struct buffer *out, const char *key, int64_t value) {
    put_key(out, key);
    if (likely(!javascript_would_round(value)))
        return buffer_add_int(out, value);
    buffer_add_char(out, '"');
    buffer_add_int(out, value);
    buffer_add_char(out, '"');
}

// Likewise, with the names that Number() takes for what JSON lacks.
static inline void put_real(struct buffer *out, const char *key, double value) {
    put_key(out, key);
    if (__builtin_isfinite(value))
        buffer_add_real(out, value);
    else
        buffer_add_string(out, value > 0   ? "\"Infinity\""
                               : value < 0 ? "\"-Infinity\""
                                           : "\"NaN\"");
}

static inline void put_text(struct buffer *out, const char *key, struct text text) {
    put_key(out, key);
    escape_json_string(out, text);
}

static inline void put_string(struct buffer *out, const char *key, const char *string) {
    put_text(out, key, text_of(string ? string : ""));
}
