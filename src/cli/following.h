// following.h: the options that make a command follow its traces, and the signals that end that.
#pragma once

#include "cli/options.h"
#include "pipeline/pipeline.h"

struct follow_options {
    bool is_asked;
    char *baud;
    word_list copies;
};

// clang-format off
#define FOLLOW_OPTIONS(options)                                                                    \
    {"follow", 'f', .flag = &(options).is_asked,                                                   \
     .help = "go on as the traces grow, until Ctrl-C; a serial port or tcp://HOST:PORT implies it"}, \
    {"baud", .value_name = "N", .text = &(options).baud, .help = "set a serial port to this speed"}, \
    {"save", .value_name = "FILE", .list = &(options).copies,                                      \
     .help = "keep the bytes of a port, a connection or a pipe; give one for each"}
// clang-format on

// Sets the pipeline's `following` if the options or the paths call for it. Exits on wrong usage.
void settle_following(const struct command *command, const struct follow_options *options,
                      const word_list *paths, struct pipeline *pipeline);
// Opens the ports and connections. From here on Ctrl-C only stops the following.
bool start_following(const struct follow_options *options, const word_list *paths,
                     const char *metadata, struct pipeline *pipeline, struct error *err);
// For a pipeline that has a pipe: follows that if it proves slow. Until it ends, Ctrl-C only cuts
// it off.
void follow_slow_pipe(struct pipeline *pipeline, const struct consumer *consumer);
// After all has been put back: dies as it would have, if the output's reader has gone.
void end_following(void);
