// input.h: a file or a pipe, read through a window, decompressed and made UTF-8 on the way.
//
// Any input can be read again from its start, with the same result: what comes through a pipe is
// kept in a spool, and what is added to a file meanwhile is left out. When
// reading fails or the compression is damaged, the input ends there and `problem` says why.
//
// A task decompresses a block ahead of the reader. What it finds wrong shows in `problem` only when
// the window gets there, so nothing depends on the number of jobs.
#pragma once

#include "base/archive.h"
#include "base/codec.h"
#include "base/encoding.h"
#include "base/spool.h"

// Bytes that are made while they are read, and so only once.
struct input_feed {
    // Adds some, and may wait for them; false at their end.
    bool (*add)(struct input_feed *feed, struct buffer *to);
    // For a live input: whether `add` would not wait.
    bool (*is_ready)(struct input_feed *feed);
};

struct input {
    const char *path; // borrowed; "-" is the standard input
    const char *name; // for messages
    enum compression compression;
    struct error problem;
    uint64_t position; // in the bytes as they are stored
    uint64_t size;     // of those; 0 for a pipe
    size_t read_size;  // bytes at a time, or 0; less than the usual keeps many open inputs small
    // It is `size` bytes of a file that has a link's bytes in parts (saved_link.h), from `start`
    // on.
    bool is_part;
    uint64_t start;
    bool is_cut_off;                  // see cut_off.h
    struct unpacked_archive *archive; // if set, the path may lead into it

    // The rest is private.
    int fd;
    struct archive_member *member;
    struct input_feed *feed;
    bool is_pipe, pipe_ended, ended;
    struct spool piped;
    struct unpacker *unpacker;
    enum encoding encoding;
    struct buffer encoded, window; // the first has what is not UTF-8 yet
    size_t window_used;
    uint64_t window_offset;
};

// Zeros that follow the window, for decoders that look ahead a vector at a time.
enum { INPUT_PADDING = 64 };
#define LIVE_HISTORY MIB

// Opens the input, or if it is a pipe that was opened before, goes back to its start.
bool input_open(struct input *in, const char *path, struct error *err);
// The input is open, and cannot seek.
void input_init_feed(struct input *in, const char *name, struct input_feed *feed);
// The same for a feed that is followed. It can go back by LIVE_HISTORY bytes, so opening it again
// works until it has passed that many.
void input_init_live(struct input *in, const char *name, struct input_feed *feed);
static inline bool input_is_live(const struct input *in) {
    return in->feed && in->feed->is_ready;
}

// Whether input_fill would not wait. It takes what has come, up to about that size.
bool input_is_ready(struct input *in, size_t size);

// Makes an input of bytes that are in no file, to be opened once all have been added.
void input_init_pieces(struct input *in, const char *name);
static inline void input_add_piece(struct input *in, struct text bytes) {
    spool_append(&in->piped, bytes.at, bytes.size);
}

static inline bool input_has_pieces(const struct input *in) {
    return spool_size(&in->piped) > 0;
}

// Has a file be read only once however often it is opened, by keeping its bytes as a pipe's are.
bool input_keep_bytes(struct input *in, const char *path, struct error *err);

// After that: the descriptor, whose first bytes the caller may read and give back as a piece.
static inline int input_pipe(const struct input *in) {
    return in->fd;
}

// It ends with the bytes that it has been given, wherever that is in the trace.
static inline void input_cut_off_pipe(struct input *in) {
    in->pipe_ended = in->is_cut_off = true;
}

// Releases all but what it takes to open the input again.
void input_close(struct input *in);
void input_deinit(struct input *in);

// Whether these are a regular file's own bytes, so that `fd` can be read at any offset.
static inline bool input_is_plain_file(const struct input *in) {
    return !in->is_pipe && !in->is_part && !in->member && in->compression == COMPRESSION_NONE &&
           in->encoding == ENCODING_UTF8;
}

// The bytes that are at hand. They stay in place until the next input_fill or input_skip.
static inline struct text input_window(const struct input *in) {
    return (struct text){in->window.at + in->window_used, in->window.count - in->window_used};
}

// The offset of the window in the decompressed input.
static inline uint64_t input_offset(const struct input *in) {
    return in->window_offset + in->window_used;
}

// The offset of the window's end.
static inline uint64_t input_reach(const struct input *in) {
    return in->window_offset + in->window.count;
}

// The least offset that it can go back to.
static inline uint64_t input_earliest(const struct input *in) {
    return input_is_live(in) ? in->window_offset : 0;
}

static inline void input_consume(struct input *in, size_t size) {
    in->window_used += size;
}

// Makes the window at least `size` bytes, or all that is left; false in the second case.
bool input_fill(struct input *in, size_t size);
// Moves `size` bytes to the end of `to`, or all that are left, and gives their number. What is not
// in the window yet does not pass through it.
size_t input_read(struct input *in, struct buffer *to, size_t size);
// From here on the window and its offset are of UTF-8 with no byte order mark, whether the input
// has that or UTF-16. It cannot seek any more.
void input_as_text(struct input *in);
// Passes over any number of bytes; false if there were not as many.
bool input_skip(struct input *in, uint64_t size);
// Starts the window at any offset; false if the input is shorter. Going back beyond the window is
// slow in compressed data, which is read again from its start.
bool input_seek(struct input *in, uint64_t offset);
// Reads on for as long as there are only zeros, and gives whether that was to the end.
bool input_rest_is_zeros(struct input *in);
