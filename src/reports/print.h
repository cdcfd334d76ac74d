// print.h: one line for each event, as text in babeltrace2's layout or as JSON Lines.
#pragma once

#include "model/stream.h"

struct print_options {
    bool as_json;
    // For text, as babeltrace2's options of these names.
    bool clock_gmt, clock_date, clock_seconds, clock_cycles, no_delta;
};

// Takes events in order of time.
struct sink *printer_open(struct output *out, struct catalog *catalog,
                          const struct print_options *options);
