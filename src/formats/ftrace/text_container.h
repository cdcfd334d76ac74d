// text_container.h: takes ftrace's text out of the file that it came in, some lines at a time.
//
// What is not the kernel's text is left as empty lines, so that the lines keep their numbers.
#pragma once

#include "model/stream.h"

enum text_wrapping {
    WRAPPED_IN_NOTHING,
    WRAPPED_IN_HTML,
    WRAPPED_IN_ZLIB, // by `atrace -z`
};

// These take the head of a file, in UTF-8.
enum text_wrapping text_wrapping_of(struct text head);
bool is_systrace_page(struct text head);

struct text_container {
    struct input *in;
    enum text_wrapping wrapping;
    bool has_ended;
    bool lacks_end;          // its last line has no line feed
    struct buffer processes; // the lines of a page's list of them
    uint64_t other_blocks;   // of a page, which are neither that nor the kernel's text

    // The rest is private.
    struct buffer carried; // the start of a line
    struct codec *codec;
    enum page_place { IN_PAGE, AT_BLOCK, IN_TEXT, IN_PROCESSES, IN_OTHER_BLOCK, IN_STRING } place;
};

void text_container_init(struct text_container *container, struct input *in);
// Replaces `lines` with the next, and puts a zero after them. Of a live input there may be none.
void text_container_take(struct text_container *container, struct buffer *lines);
void text_container_deinit(struct text_container *container);
