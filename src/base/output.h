// output.h: buffered writing to a file or to the standard output.
//
// A file or a folder appears whole or not at all: it has no name until output_finish. It is
// compressed if its name ends in .gz or .zst. A failure sticks, and output_ok and output_finish
// report it.
#pragma once

#include "base/buffer.h"
#include "base/codec.h"
#include "base/error.h"

#define OUTPUT_BUFFER (256 * KIB)

struct output {
    struct buffer bytes; // add to these, and call output_drain now and then
    bool is_terminal, has_colour;

    // The rest is private.
    const char *name; // for messages; a member has its folder's
    const char *member_name;
    char *target;               // where the file goes; NULL if it is written in place
    char *provisional;          // its name meanwhile, on a file system that needs one
    VEC(struct output) members; // of a folder
    struct buffer member_names;
    int fd, failure;
    struct codec *encoder;
    struct buffer packed;
};

// `path` is borrowed; "-" is the standard output.
bool output_open(struct output *out, const char *path, struct error *err);
// A folder of files, which takes no bytes itself. Each of `names` has a terminator. It may replace
// a folder that has no files but these.
bool output_open_folder(struct output *out, const char *path, struct text names, struct error *err);
// The file with one of those names. The folder's functions all reach it.
struct output *output_member(struct output *folder, const char *name);
// An output that only gathers `bytes`, for its owner to take.
static inline struct output output_to_memory(void) {
    return (struct output){.fd = -1};
}

// Whether what was written can still be taken back, which it cannot from a pipe.
static inline bool output_is_provisional(const struct output *out) {
    return out->target;
}

void output_flush(struct output *out);
static inline void output_drain(struct output *out) {
    if (unlikely(out->bytes.count >= OUTPUT_BUFFER))
        output_flush(out);
}

// Adds `bytes` and empties it. Many are written without a copy.
void output_take(struct output *out, struct buffer *bytes);

// The numbers are ECMA-48's.
enum text_style {
    STYLE_PLAIN = 0,
    STYLE_BOLD = 1,
    STYLE_FAINT = 2,
    STYLE_RED = 31,
    STYLE_YELLOW = 33
};
// For text that is on its way to `out`. Does nothing unless that is a terminal whose user wants
// colour.
static inline void output_style_in(const struct output *out, struct buffer *text,
                                   enum text_style style) {
    if (unlikely(out->has_colour))
        buffer_printf(text, "\033[%dm", style);
}

static inline void output_style(struct output *out, enum text_style style) {
    output_style_in(out, &out->bytes, style);
}

bool output_ok(const struct output *out, struct error *err);
bool output_finish(struct output *out, struct error *err);
// Discards the file, unless it was finished.
void output_deinit(struct output *out);
