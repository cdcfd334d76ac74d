// recording.h: one file's header and its supply of chunks, in either layout.
//
// In a growing file a writer keeps one mapped chunk; when that is full, a copy is appended and the
// chunk starts again. In a ring a writer swaps its full chunk for the oldest, which takes no lock
// and no call to the kernel for I/O. Any number of writers may call these at once, except for
// those that open and close.
#pragma once

#include "libweft/chunk.h"
#include "libweft/ring.h"
#include "libweft/trace_file.h"

enum recording_state { RECORDING_PENDING, RECORDING_OPEN, RECORDING_CLOSED };

struct recording {
    _Atomic(enum recording_state) state;
    uint64_t ring_size; // 0 for a growing file
    size_t chunk_words;
    uint64_t pid, async_salt;
    uint64_t *mapping; // the header, and a ring's chunks
    size_t mapping_size;
    struct chunk name_place; // in the header, for the process's name
    bool has_warned;         // under LOCK_FILE
    _Alignas(CACHE_LINE) _Atomic uint64_t sequence, writers;
    _Atomic uint64_t last_turn; // the sequence number at which async spans were last restated
    struct ring ring;
    struct trace_file file;
    char pattern[PATH_MAX];
};

// Takes zeroed memory. Unless it is opened first, the file is made when a chunk is first needed,
// and replaces none. These two return 0 or an errno value.
int weft_recording_init(struct recording *recording, const char *pattern, uint64_t ring_size);
int weft_recording_open(struct recording *recording, bool may_replace);

// Says on stderr why there is no recording at this path.
void weft_warn_unwritable(const char *path, int error);

// Gives a writer an empty chunk in place of its last, in which no event is later than `now`. If the
// new one lies elsewhere, the writer still has to park the old one.
bool weft_recording_next_chunk(struct recording *recording, struct chunk *chunk, uint64_t now);

// Sets a chunk aside, and takes it up again. It is then zeroed if the ring has reused it.
void weft_recording_park_chunk(struct recording *recording, const struct chunk *chunk,
                               uint64_t now);
void weft_recording_adopt_chunk(struct recording *recording, struct chunk *chunk,
                                uint64_t parked_at);

// If it is time to restate the open async spans, tells one caller how many words it may spend.
size_t weft_recording_take_turn(struct recording *recording);

void weft_recording_count(struct recording *recording, uint64_t dropped, uint64_t truncated);
void weft_recording_update_name(struct recording *recording);

// Completes the file. A forked child leaves this out.
void weft_recording_finish(struct recording *recording);

// Let go of each writer's chunk, and then of the rest. What is `in_use` stays valid as memory.
void weft_recording_drop_chunk(struct recording *recording, const struct chunk *chunk, bool in_use);
void weft_recording_deinit(struct recording *recording, bool in_use);
