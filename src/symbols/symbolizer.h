// symbolizer.h: names a catalog's frames and function spans. It lasts no longer than the catalog.
#pragma once

#include "symbols/missing.h"

// The rest starts zeroed.
struct symbolizer {
    struct modules *modules;
    struct catalog *catalog;
    size_t frames_done;
    struct missing_symbols missing; // for its owner to report
};

// Gives symbols to the frames that are new since the last call: to those that have none, and to
// those that have no source file if there is one to be had.
void symbolize_frames(struct symbolizer *symbolizer);

// Whether it is of the calls that -finstrument-functions records, or of a log's place in its
// program, and has only an address so far.
bool class_is_function_address(const struct catalog *catalog, const struct event_class *class);
// For such a class, one with the function's name, file and line; or 0.
uint32_t symbolize_class(struct symbolizer *symbolizer, struct event_class class);

void symbolizer_forget(struct symbolizer *symbolizer, const struct marks *marks);
void symbolizer_deinit(struct symbolizer *symbolizer);
