// volume.h: what a recording's file holds: a header and a supply of chunks, in either layout.
//
// A recording has one volume, and starts another only if its file is truncated. A writer's first
// chunk is small, and each next one is twice the size, up to a limit. In a growing file a writer
// has one mapped chunk; at full size, a copy is appended and the chunk starts again. In a ring it
// holds its last two chunks, so that it keeps its newest events however long it is idle.
//
// Any number of writers may call these at once, and none takes a lock.
#pragma once

#include "libweft/mapping.h"
#include "libweft/ring.h"
#include "libweft/rounds.h"
#include "libweft/trace_file.h"

enum { RING_IS_HELD = ENOBUFS }; // by other writers, all of it

// What the volumes of a recording share.
struct volume_plan {
    uint64_t ring_size; // 0 for a growing file
    uint64_t pid;
    uint64_t boottime, realtime; // the first also tells this recording's header from any other
    uint64_t cuts;               // how many volumes have been lost
    uint64_t series;             // the mark of series.h, or 0
};

struct volume {
    atomic_bool is_over; // it is lost or finished, so that writers must leave it
    struct volume_plan plan;
    struct trace_file *file;
    struct meta_file *header;
    struct chunk name_place; // in the header, for the process's name
    size_t largest_words;    // of a chunk
    struct volume *older;
    _Alignas(CACHE_LINE) _Atomic uint64_t sequence;
    atomic_uint file_users;     // writers that are changing the file
    _Atomic uint64_t extend_at; // a ring whose disk was full tries again then
    struct rounds rounds;
    struct ring ring;
};

// What one writer has of a volume. Zeroed, it is nothing.
struct lease {
    _Atomic(struct volume *) volume; // which is not freed meanwhile
    size_t words;                    // that its last chunk was meant to have

    struct mapping *window;       // in a growing file
    struct file_extent unwritten; // a place that it has claimed, and failed to write

    struct ring_place current, previous, parked; // in a ring
};

// A chunk has at least `least` words, and `wanted` if there is room.
struct chunk_request {
    size_t least, wanted;
    uint64_t now; // no record in the writer's last chunk is later
};

// Lays out an empty file. Returns 0 or an errno value.
int weft_volume_create(struct trace_file *file, struct volume_plan plan, struct volume **out);

// What is `in_use` stays valid as memory.
void weft_volume_free(struct volume *volume, bool in_use);

// Gives a writer an empty chunk in place of its last. Returns 0 or an errno value.
int weft_volume_next_chunk(struct volume *volume, struct lease *lease, struct chunk_request request,
                           struct chunk *chunk);

// The size of a chunk that a writer can count on getting.
size_t weft_volume_sure_words(const struct volume *volume);

// Sets a writer's chunks aside, and takes the last up again unless a ring has reused it.
void weft_lease_park(struct lease *lease, uint64_t now);
bool weft_lease_resume(struct lease *lease);

// False once the volume is over, or its header is gone from the file.
bool weft_volume_is_whole(struct volume *volume);

// Call these under LOCK_FILE. The first ends the volume, and waits until no writer changes the
// file.
void weft_volume_end(struct volume *volume);
void weft_volume_write_name(struct volume *volume);
void weft_volume_finish(struct volume *volume);

static inline bool volume_is_ring(const struct volume *volume) {
    return volume->plan.ring_size != 0;
}

// The caller has closed the window, if there was one.
static inline void lease_reset(struct lease *lease, struct volume *volume) {
    lease->words = 0;
    lease->window = NULL;
    lease->unwritten = (struct file_extent){0};
    lease->current = lease->previous = lease->parked = (struct ring_place){0};
    lease->volume = volume;
}
