// follower.h: reads one trace as it grows, and never waits for it.
#pragma once

#include "base/transport.h"
#include "pipeline/inputs.h"
#include "symbols/modules.h"

// What all followers share.
struct follower_setup {
    struct read_request request;
    struct modules *modules;
    const struct format *format; // see struct inputs
};

struct follower {
    struct transport *transport; // NULL if the format's reader watches the files itself
    uint32_t source;             // 0 until its reader has been opened
    uint64_t run;                // that the caller has found at the path; or 0
    bool has_ended;
    bool is_misled; // it has ended, since the path had another run by the time that it was read

    // The rest is private.
    struct inputs inputs; // just this one
    const struct follower_setup *setup;
    struct reader *reader;
    int64_t last_ts;
    bool awaits_writer; // to close the file
    bool has_had_trace, skips_input;
};

// 0 until a regular file has enough of a head to be followed, or to be refused. Then ONLY_RUN,
// unless its format tells the runs apart that use the file in turn.
enum { ONLY_RUN = 1 };
uint64_t run_at(const char *path);

// With `metadata` the path is a stream of CTF, or a folder of them. The follower owns the
// transport, which it opens itself for a file.
struct follower *follower_open(const char *path, const char *metadata, struct transport *transport,
                               const struct follower_setup *setup, struct error *err);
// Before it is read: its processes and threads are those of the run's other traces.
static inline void follower_join_run(struct follower *follower, struct run_registry *run) {
    follower->inputs.shared_run = run;
}

// Likewise: it lies in a folder that is followed, and so need not be a trace.
static inline void follower_allow_other_file(struct follower *follower) {
    vec_each (file, &follower->inputs.list)
        file->was_in_folder = true;
}

// As a reader does. The batch always goes on: the end shows in `has_ended`.
bool follower_read(struct follower *follower, struct batch *out, struct error *err);
// False if its copy is not whole.
bool follower_close(struct follower *follower);
