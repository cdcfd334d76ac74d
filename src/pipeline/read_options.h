// read_options.h: the options of all that reads traces, from their words to a pipeline.
#pragma once

#include "base/option.h"
#include "pipeline/clocks/clock_options.h"
#include "pipeline/pipeline.h"

enum { MAX_READ_OPTIONS = 24 };

// The words are borrowed, and outlive the pipeline.
struct read_options {
    struct cli_option table[MAX_READ_OPTIONS]; // sets the words
    char *from, *until, *jobs, *format, *metadata;
    word_list names, categories, pids, tids, symbols, rule_files, descriptor_files;
    struct clock_words clocks;
    bool is_strict;
    unsigned job_count; // 0 for one on each CPU
};

// Fills in the table of a zeroed one, which must stay where it is from then on.
void read_options_init(struct read_options *options);
// Fails on wrong usage. `notes` gets lines for the user, which the caller frees.
bool read_options_apply(struct read_options *options, struct pipeline *pipeline, word_list *notes,
                        struct error *err);
// Reads the files that the options name.
bool read_options_load(const struct read_options *options, struct pipeline *pipeline,
                       struct error *err);
void read_options_deinit(struct read_options *options);
