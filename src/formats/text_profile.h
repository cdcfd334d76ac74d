// text_profile.h: what the readers of profiles in text share: the way through the lines, and the
// frames that their texts stand for.
#pragma once

#include "base/lines.h"
#include "model/stream.h"

// A format's reader has one as its first member.
struct text_profile {
    struct reader reader;
    struct read_request request;
    // Gives what is wrong with the line, or NULL.
    const char *(*take_line)(struct text_profile *profile, struct text line, struct batch *out);
    void (*finish)(struct text_profile *profile, struct batch *out); // may be NULL

    // The rest is private.
    struct lines lines;
    struct string_pool frame_texts;
    id_list frames;
    bool has_ended;
};

// The caller sets `take_line`, `finish` and its reader's `close`.
void text_profile_init(struct text_profile *profile, const struct read_request *request);
// For a sweep.
void text_profile_forget_frames(struct text_profile *profile);
void text_profile_deinit(struct text_profile *profile);

// For a probe: the head as UTF-8, in `room`. Its last line has an end unless the file goes on.
struct text head_as_lines(struct text head, struct buffer *room);

// The place for the frame that this text stands for, which is 0 at first. It lasts until the next
// call.
static inline uint32_t *text_profile_frame(struct text_profile *profile, struct text text) {
    uint32_t number = string_pool_intern(&profile->frame_texts, text);
    return vec_slot(&profile->frames, number);
}

// Or an empty line.
static inline bool is_comment(struct text line) {
    return !line.size || text_is(line, "#") || text_starts_with(line, "# ");
}

static inline bool is_blank(char c) {
    return c == ' ' || c == '\t';
}

static inline struct text without_first_blanks(struct text text) {
    size_t blanks = 0;
    while (blanks < text.size && is_blank(text.at[blanks]))
        blanks++;
    return text_skip(text, blanks);
}

static inline struct text without_last_blanks(struct text text) {
    while (text.size && is_blank(text.at[text.size - 1]))
        text.size--;
    return text;
}

// False unless the text is all decimal digits, and their value fits.
bool parse_digits(struct text text, int64_t *value);
