// lines.h: text a line at a time, however it was saved: UTF-8 or UTF-16, with or without a byte
// order mark, with LF or CRLF, and with or without an end to its last line.
#pragma once

#include "base/input.h"

#define MAX_LINE_SIZE (16 * MIB)

struct lines {
    struct input *in;
    uint64_t number; // of the last that was given, from 1

    // The rest is private.
    size_t searched;  // bytes of the window, in vain
    bool is_skipping; // the rest of a line that is too long
};

enum line_outcome {
    LINE_READ,
    LINE_TOO_LONG, // it has a number, and is passed over
    LINE_NOT_YET,  // a live input has no whole line
    LINES_ENDED,
};

void lines_init(struct lines *lines, struct input *in);
// The line lacks its end, and lasts until the next call. INPUT_PADDING bytes after it may be read,
// and the first of them is a CR, an LF or a zero.
enum line_outcome lines_next(struct lines *lines, struct text *line);

// For a format's probe: makes UTF-8 of its head, in `room`. A zero follows the text.
struct text head_as_text(struct text head, struct buffer *room);
// Takes the first line off text in memory. False, and leaves the text, if that has no line end.
bool take_line(struct text *text, struct text *line);
