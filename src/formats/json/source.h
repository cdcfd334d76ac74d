// source.h: an input as a window of text, with lines and columns.
#pragma once

#include "base/input.h"

struct text_place {
    uint64_t line, column; // from 1, and in characters
};

struct json_source {
    struct text window; // INPUT_PADDING zeros follow it
    bool has_ended;     // the window has all that is left

    // The rest is private.
    struct input *in;
    const char *counted; // how far `place` has got
    struct text_place place;
};

void json_source_init(struct json_source *source, struct input *in);
// Moves the window's start to `from`, and makes it at least `size` bytes unless the input ends.
void json_source_slide(struct json_source *source, const char *from, size_t size);
// `at` is in the window, and not before any place that was asked for earlier.
struct text_place json_source_place(struct json_source *source, const char *at);
