// parts.h: the folder in which each process of a run records into a file of its own.
//
// It lies beside the output. If weft itself is killed, the folder stays, and is a trace.
#pragma once

#include "pipeline/inputs.h"
#include "symbols/stand_ins.h"

#define DEFAULT_OUTPUT "trace.fxt"
#define PERF_ENDING ".data"
#define PERF_PART "perf" PERF_ENDING

// A zeroed one is safe to release.
struct parts {
    char *folder;    // absolute, since the program may change its working folder
    char *target;    // where a lone recording may go as it is; NULL if the output must be written
    path_list paths; // as of parts_list
    stand_in_list stand_ins; // for the files of containers, which the join needs too
};

// Makes the folder, unless the output cannot be written. With no format, that is perf's own file.
bool parts_init(struct parts *parts, const char *output, const struct format *format,
                struct error *err);
// Looks at what the folder has now. The functions below leave alone what comes later.
void parts_list(struct parts *parts);
size_t parts_count(const struct parts *parts, const char *ending);
// Those that a process is still writing.
size_t parts_count_in_use(const struct parts *parts);
// Makes the only part the output, if that needs no change, and adds its losses to `losses`.
bool parts_move_lone_recording(const struct parts *parts, struct diagnostics *losses);
bool parts_move_perf_file(const struct parts *parts, const char *output, struct error *err);
void parts_remove(const struct parts *parts);
// Fails if it is not empty.
bool parts_remove_folder(const struct parts *parts);
// Leaves the folder as it is.
void parts_deinit(struct parts *parts);
