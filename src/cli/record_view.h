// record_view.h: the page of `record --view`, which follows the folder of a run's parts.
//
// It is served by a process that is no descendant of weft. So neither it nor the browser is taken
// for a part of the program, and nothing that befalls it can cost the trace. It ends with weft.
#pragma once

#include "cli/serving.h"

// A zeroed one shows nothing, and the functions below do nothing with it.
struct record_view {
    bool is_open;
    int socket;
};

// Comes before weft starts any thread. Prints the address.
bool record_view_open(struct record_view *view, struct serving serving, const char *folder,
                      const char *output, struct error *err);
// The run is over. With a `format` that has a timeline, the output takes the place of the parts.
// Otherwise this returns when the parts have been read.
void record_view_finish(struct record_view *view, const struct format *format, const char *output);
// Returns at Ctrl-C.
void record_view_wait(const struct record_view *view);
void record_view_close(struct record_view *view);
