// reading.h: the course of every command that reads traces, from its options to its exit status.
#pragma once

#include "cli/following.h"
#include "cli/options.h"
#include "pipeline/read_options.h"
#include "store/spans.h"

// A zeroed one is ready.
struct reading {
    struct pipeline pipeline;
    struct output out;
    struct error err;
    struct read_options options;
    bool is_converting, has_workers;
    const struct format *output_format; // NULL for a report
    word_list paths;
    char *source_id;
    bool found_no_spans;          // so its table is empty, and the finish says why
    struct follow_options follow; // for a command that has FOLLOW_OPTIONS among its own
};

// Takes the command's own options, the shared ones and the traces. Exits on wrong usage.
void reading_parse(struct reading *reading, const struct command *command,
                   const struct cli_option *own, char **argv);
// Only for a command that needs to know them before it opens its output.
bool reading_find_inputs(struct reading *reading);
// Finds the traces, and opens the output, which is "-" for the standard output.
bool reading_open(struct reading *reading, const char *output_path);
// For a command that reads traces apart: from now on, there is just this one.
bool reading_switch(struct reading *reading, const char *path);
// After pipeline_forget, it takes `paths` again.
bool reading_add_paths(struct reading *reading);
bool reading_run(struct reading *reading, struct consumer consumer);
// These two use the cache (pipeline/cached.h).
bool reading_load(struct reading *reading, struct store *store, bool skip_args,
                  enum symbols_wanted symbols);
// The same with no filter, for a report that applies the selection itself.
bool reading_load_whole(struct reading *reading, struct store *store, struct consumer wishes);
void complain_of_diagnostics(const struct diagnostics *diagnostics, bool is_skipped_lost);
// Says on stderr what was damaged or lost, and gives the exit status that this calls for.
int reading_report(struct reading *reading);
// The same, before a switch or the finish, which then says nothing of it.
int reading_report_part(struct reading *reading);
// Finishes the output, unless something has failed, and reports.
int reading_finish(struct reading *reading);
void reading_deinit(struct reading *reading);
