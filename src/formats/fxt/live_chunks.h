// live_chunks.h: the chunks of a recording that is being written, and what is new in each.
//
// The recorder tells nobody what it does, so the reader looks, in rounds. A round lists the chunks
// twice, and takes only those up to the highest sequence number of the first list. Whatever their
// writers wrote before them is then complete, and is in the second list unless it is lost. Between
// rounds, a few words show whether another is needed.
#pragma once

#include "base/watched_file.h"
#include "formats/fxt/chunks.h"

// A chunk that may have records which have not been taken.
struct live_chunk {
    uint64_t sequence;
    uint64_t offset; // 0 once it is no longer there
    uint64_t copy;   // in a growing file: where it has been appended, or 0
    size_t size, taken;
    struct tripwire fillers[2]; // that its next record would replace: in this block, or the next

    // These are the caller's.
    uint64_t writer; // of its last segment so far
    bool in_prologue;
    struct buffer definitions; // the records that make that segment's tables
    int64_t watermark;
};

struct file_range {
    uint64_t start, end;
};

typedef VEC(struct file_range) range_list;

struct live_chunks {
    struct watched_file file;
    struct meta_file header;
    VEC(struct live_chunk) list; // by sequence number
    uint64_t highest, found;     // of the sequence numbers, and how many of them were ever listed
    uint64_t damage;             // a place where a chunk should start and does not; or 0
    uint64_t largest_size;       // that the file had at any listing
    bool is_final;               // nothing more is written, so what is there must do

    // The rest is private.
    VEC(uint64_t) listed; // in a ring: the sequence number that was last found at each unit
    range_list holes;     // in a growing file: where no chunk was yet, before `scanned`
    uint64_t scanned, listed_size;
    bool has_moved; // a chunk was not where it had been listed
    struct tripwires fillers, vacancies;
    struct buffer bytes;
};

static inline bool live_chunks_are_ring(const struct live_chunks *chunks) {
    return bits_get(META_FILE_LAYOUT, chunks->header.tag) == LAYOUT_RING;
}

// The file metadata record as it is now. Zeroed if the file does not start with a sound one.
struct meta_file live_chunks_header(struct live_chunks *chunks);
// Adds the chunks that are new, and notes which have moved. The file and `header` are fresh.
void live_chunks_list(struct live_chunks *chunks);
// Of the first event that has not been taken; INT64_MAX if there is none.
int64_t live_chunks_next_time(struct live_chunks *chunks, const struct live_chunk *chunk);

struct new_records {
    struct text bytes; // whole records, which last until the next are taken
    uint64_t offset;
    bool meet_damage; // so the rest of the chunk cannot be read
};

// False if the chunk is no longer there. A ring has lost it, and a growing file gets its copy.
bool live_chunks_take(struct live_chunks *chunks, struct live_chunk *chunk,
                      struct new_records *records);
// Ends a round in which all were taken. It keeps those for which `may_grow` holds.
void live_chunks_keep(struct live_chunks *chunks,
                      bool (*may_grow)(const struct live_chunk *chunk, void *context),
                      void *context);
// Whether anything may have been written since. Of very many chunks it looks at some each time.
bool live_chunks_have_stirred(struct live_chunks *chunks);

// Forgets all but the file, which has started again.
void live_chunks_reset(struct live_chunks *chunks);
void live_chunks_deinit(struct live_chunks *chunks);
