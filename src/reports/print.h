// print.h: one line for each event, as text in babeltrace2's layout or as JSON Lines.
#pragma once

#include "model/stream.h"

struct print_options {
    bool as_json;
    // For text, as babeltrace2's options of these names.
    bool clock_gmt, clock_date, clock_seconds, clock_cycles, no_delta, debug_info;
    // Each loss whose time is known gets a line at its place: among the events, or else through
    // `tell_loss`, once those before it are written out. With neither there is none.
    bool lists_losses;
    void (*tell_loss)(const char *line);
    const struct time_range *range; // if not NULL, only for the losses that reach into it
};

// Takes events in order of time.
struct sink *printer_open(struct output *out, struct catalog *catalog,
                          const struct print_options *options);
