// recording.h: one process's file from its start to its finish, whatever becomes of it meanwhile.
//
// Writers get their chunks from the present volume (volume.h). If the file is truncated, or cannot
// be written through its mapping, the first writer to notice starts another volume, and the others
// follow. Any number of writers may call these at once, except for those that open and close.
#pragma once

#include "libweft/volume.h"

// The header of a file, for forked children that cannot make their own to count their losses in.
struct tally {
    struct mapping *mapping;
    uint64_t boottime;
};

struct recording {
    _Atomic(struct volume *) volume; // null until the file is made, and while it cannot be
    struct volume_plan plan;
    uint64_t async_salt;
    _Atomic uint64_t writers;
    atomic_bool has_warned;
    atomic_bool has_idle_writers; // a volume has started that they may not know of
    struct tally inherited;

    // Under LOCK_FILE.
    struct volume *lost; // a list of those that writers may still have a lease on
    struct tally own;
    uint64_t open_at; // after a failure, when to try again
    bool is_closed;
    struct trace_file file;
    char pattern[PATH_MAX];
};

// Takes zeroed memory. Unless it is opened first, the file is made when a chunk is first needed,
// and replaces none. These two return 0 or an errno value.
int weft_recording_init(struct recording *recording, const char *pattern, uint64_t ring_size);
int weft_recording_open(struct recording *recording, bool may_replace);

// After that, and before any event (series.h).
void weft_recording_join_series(struct recording *recording);

// After a failure to open. Under `weft record` the recording can go on without a file, as a forked
// child's does, and count its losses with weft. Returns whether it does.
bool weft_recording_do_without_file(struct recording *recording, int error);

// For a forked child, before it lets go of its parent's recording.
void weft_recording_inherit(struct recording *child, struct recording *parent);

// Says on stderr why there is no recording at this path.
void weft_warn_unwritable(const char *path, int error);

// Gives a writer a lease on the present volume, unless it has one. The writer's chunk is zeroed if
// it belongs to another. False if there is no volume.
bool weft_recording_join(struct recording *recording, struct lease *lease, struct chunk *chunk);

// Joins, and gives the writer an empty chunk in place of its last.
bool weft_recording_next_chunk(struct recording *recording, struct lease *lease,
                               struct chunk_request request, struct chunk *chunk);

// Adds to the losses in the writer's volume, or else in an ancestor's file. False if there is none.
bool weft_recording_count(struct recording *recording, struct volume *volume, uint64_t dropped,
                          uint64_t truncated);

void weft_recording_update_name(struct recording *recording);

// Starts again if the file has been truncated.
void weft_recording_check(struct recording *recording);

// Completes the file. A forked child leaves this out.
void weft_recording_finish(struct recording *recording);

// What is `in_use` stays valid as memory.
void weft_recording_deinit(struct recording *recording, bool in_use);
