// inputs.h: the traces that a command names, read one after the other into one catalog.
#pragma once

#include "model/stream.h"
#include "model/unwinder.h"

// In a folder, a file with this ending is a profile of the processes that the others are about.
#define PROFILE_PART_ENDING ".profile"

struct listed_input {
    char *path, *metadata; // as in struct bundle_part
    bool was_in_folder;    // so it need not be a trace
    bool has_cmdlines;     // beside it (cmdlines.h)
    uint32_t run;          // not 0 if its folder has profiles; the same for all in that folder
    path_list further;     // split_files.h
    struct input input;
};

typedef VEC(struct listed_input) input_list;

// A zeroed list is empty.
struct inputs {
    input_list list;
    input_list streams;          // of CTF, which one reader merges by time
    const struct format *format; // if the user has named one
    VEC(struct unpacked_archive *) archives;
    struct error pipe_failure; // of inputs_unpack_pipe; the reader fails with it
    // If set, it is called for each batch with the bytes read so far. `total` is 0 if unknown.
    void (*on_progress)(uint64_t done, uint64_t total);
    uint64_t total_size;
    uint64_t events_read; // since they were last opened
    uint32_t runs;
    bool lists_whole_files;          // and not an archive's members or a saved link's parts
    struct run_registry *shared_run; // if set, they are parts of a run with others elsewhere
};

#define PARTS_MARK ".parts-" // in the name of a folder of `weft record`, before six letters

static inline bool is_profile_part(const char *name) {
    return text_ends_with(text_of(name), PROFILE_PART_ENDING);
}

// The first bytes of a file, into zeroed room.
struct text read_head(const char *path, char head[PROBE_SIZE + INPUT_PADDING]);

// Adds a file, "-", or all the files in and under a folder or an archive. With `metadata`, a file
// is a stream of CTF, unless its name and its content are of another format.
bool inputs_add(struct inputs *inputs, const char *path, const char *metadata, struct error *err);
// If there is just a pipe, and it has an archive, puts the archive's files in its place. That waits
// for its first bytes, so it comes after the choice to follow it.
void inputs_unpack_pipe(struct inputs *inputs);
// Adds it without looking at it. `path` may be NULL if there is metadata.
void inputs_add_one(struct inputs *inputs, const char *path, const char *metadata);
// Adds the paths of the traces that a folder holds side by side, or else `path` itself. The caller
// frees them.
void list_runs(const char *path, const char *metadata, path_list *runs);
// Whether writing to `path` would replace one of them.
bool inputs_include(const struct inputs *inputs, const char *path);
// NULL unless there is just one file, and weft can read it.
const struct format *inputs_only_format(struct inputs *inputs);
// Whether there is just one file, which is not empty, can be opened, and is in no known format.
bool inputs_are_no_trace(struct inputs *inputs);
bool inputs_are_several(const struct inputs *inputs);
// Whether they are read in order of time, with no span to pair: CTF's streams, or one perf.data.
bool inputs_are_in_order(struct inputs *inputs);
// One that is unusable counts as damage, unless all are. The request has what all of their readers
// share. The reader owns its unwinder.
struct reader *inputs_open(struct inputs *inputs, struct read_request request);
void inputs_deinit(struct inputs *inputs);
