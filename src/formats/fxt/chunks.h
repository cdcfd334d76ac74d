// chunks.h: the chunks of a file that libweft wrote, each once and in the order of their opening.
//
// A growing file that is at rest is read in place, once the head of each chunk has been looked at,
// but for its small chunks. Any other is copied to a spool first: a pipe or compressed data since
// it cannot be read out of order, a live file since it changes, and a ring since it is prescanned.
#pragma once

#include "formats/fxt/decoder.h"

#define MAX_CHUNK_SIZE (64 * MIB)

struct chunk {
    uint64_t sequence;
    uint64_t offset; // in the file
    uint64_t copy;   // in the spool, with `is_copied`
    size_t size;
    uint64_t closed;    // in a live ring, as it was when the chunk was listed
    uint64_t writer;    // of its first segment
    int64_t first_time; // INT64_MAX if it has no events
    bool is_copied;

    // Set by chunks_relate.
    bool may_be_last;  // of one of its writers
    int64_t watermark; // the first time in it and in all later chunks
};

typedef VEC(struct chunk) chunk_list;

struct chunks {
    chunk_list list;
    bool is_live;
    uint64_t cut_at;      // where the file ends, if that is inside a chunk
    bool is_in_damage;    // while they are being found
    bool has_broken_head; // damage hides a chunk's first time
    int fd;
    struct spool copies;
    struct buffer bytes;
};

// The metadata record of the chunk that starts here, with its size. Zeroed if none does.
struct meta_chunk chunk_meta_of(struct text start, uint64_t unit);

// False for one that is void, or that a ring has given up and may have overwritten in part.
static inline bool chunk_is_current(struct meta_chunk meta, uint64_t horizon) {
    return meta.sequence && (!meta.closed || meta.closed > horizon);
}

// Whether the header is that of a file with chunks, and gives them a sound place and unit.
bool chunks_are_laid_out(const struct meta_file *header);
// Whether a recorder holds the file's lock.
bool has_writer(const struct input *in);

// For an input that is no plain file, and stands at the first chunk: takes what has come. False
// while more may, since the last chunk in the file can be the first to read.
bool chunks_gather(struct chunks *chunks, struct fxt_decoder *d);
// The decoder has read the file's header. A plain file stands at the first chunk.
bool chunks_find(struct chunks *chunks, struct fxt_decoder *d, struct error *err);
// As far as their numbers, sizes and heads tell.
bool chunks_are_all_there(const struct chunks *chunks);
void chunks_relate(struct chunks *chunks);
// Of all the events. After chunks_relate.
struct time_range chunks_time_range(struct chunks *chunks, struct fxt_decoder *d);
// The bytes last until the next call.
struct text chunks_read(struct chunks *chunks, struct fxt_decoder *d, const struct chunk *chunk);
// For any thread, once `copies` has settled. It reports no failure, and leaves that to chunks_read.
bool chunks_read_settled(const struct chunks *chunks, const struct chunk *chunk,
                         struct buffer *room, struct text *bytes);
void chunks_deinit(struct chunks *chunks);
