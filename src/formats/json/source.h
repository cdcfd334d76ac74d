// source.h: an input as a window of UTF-8, whether it has that or UTF-16, with lines and columns.
#pragma once

#include "base/input.h"

enum text_encoding { ENCODING_UTF8, ENCODING_UTF16_LE, ENCODING_UTF16_BE };

// Of text that starts with ASCII, or with a byte order mark, which it takes off.
enum text_encoding take_encoding(struct text *head);

struct text_place {
    uint64_t line, column; // from 1, and in characters
};

struct json_source {
    struct text window; // INPUT_PADDING zeros follow it
    bool has_ended;     // the window has all that is left

    // The rest is private.
    struct input *in;
    enum text_encoding encoding;
    struct buffer decoded;
    const char *counted; // how far `place` has got
    struct text_place place;
};

// The input's window has its head.
void json_source_init(struct json_source *source, struct input *in);
// Moves the window's start to `from`, and makes it at least `size` bytes unless the input ends.
void json_source_slide(struct json_source *source, const char *from, size_t size);
// `at` is in the window, and not before any place that was asked for earlier.
struct text_place json_source_place(struct json_source *source, const char *at);
void json_source_deinit(struct json_source *source);
