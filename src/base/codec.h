// codec.h: gzip and zstd as streams, behind one interface.
#pragma once

#include "base/base.h"

enum compression { COMPRESSION_NONE, COMPRESSION_GZIP, COMPRESSION_ZSTD };
enum { COMPRESSION_MAGIC_SIZE = 4 };
enum { MAX_COMPRESSION_RATIO = 2048 }; // more than gzip can reach

// The limit on all unpacking. What it allows beyond the ratio is for a ring that is mostly zeros.
static inline bool is_unpacked_too_far(uint64_t unpacked, uint64_t packed) {
    return unpacked > (UINT64_C(1) << 30) + MAX_COMPRESSION_RATIO * packed;
}

#define UNPACKED_TOO_FAR                                                                           \
    "it unpacks to over 1 GiB, and over 2,048 times its size; if that is meant, unpack it first"

enum compression compression_of_content(struct text head);
// Also gives the name without the compression's ending.
enum compression compression_of_name(const char *path, struct text *stem);
const char *compression_name(enum compression compression);

// What a step may read and write. It moves both past what it has used.
struct codec_flow {
    struct text in;
    char *out;
    size_t room;
};

struct codec;

// A gzip decoder also takes zlib's framing. Streams that are joined end to end read as one.
struct codec *decoder_open(enum compression compression);
// Returns what is wrong with the data, or NULL.
const char *decoder_step(struct codec *codec, struct codec_flow *flow);
// Whether the data so far ends where a stream does.
bool decoder_at_boundary(const struct codec *codec);

struct codec *encoder_open(enum compression compression);
// Returns whether all of the input, and with `last` the stream's end, has been written.
bool encoder_step(struct codec *codec, struct codec_flow *flow, bool last);

void codec_close(struct codec *codec);
