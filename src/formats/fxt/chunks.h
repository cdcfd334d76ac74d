// chunks.h: the chunks of a file that libweft wrote, each once and in the order of their opening.
//
// A plain file that is at rest is read in place. Any other is copied to a spool first: a pipe or
// compressed data since it cannot be read out of order, and a live file since it changes.
#pragma once

#include "formats/fxt/decoder.h"

struct chunk {
    uint64_t sequence;
    uint64_t offset; // in the file
    uint64_t copy;   // in the spool
    size_t size;
};

struct chunks {
    VEC(struct chunk) list;
    bool is_live, in_place;
    struct spool copies;
    struct buffer bytes;
};

// The decoder has read the file's header, and its input stands at the first chunk.
bool chunks_find(struct chunks *chunks, struct fxt_decoder *d, struct error *err);
// The bytes last until the next call.
struct text chunks_read(struct chunks *chunks, struct fxt_decoder *d, const struct chunk *chunk);
// The copy of a live file stays with its input, so that another pass reads the same.
void chunks_close(struct chunks *chunks, struct fxt_decoder *d);
