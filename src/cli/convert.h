// convert.h: the work of `weft convert`, which `weft record` does too.
#pragma once

#include "cli/reading.h"

// The format with this name, if there is a name, or else the one for the path's ending. Exits on
// wrong usage.
const struct format *choose_output_format(const struct command *command, const char *name,
                                          const char *path);
// Like reading_open, but refuses a terminal.
bool open_trace_output(struct reading *reading, const char *path);
// Writes the traces of `reading` to `path`, and gives the exit status.
int convert_traces(struct reading *reading, const struct format *format, const char *path);
