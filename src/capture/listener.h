// listener.h: runs perf, to record what programs write to the kernel's user_events.
//
// perf runs beside the program and not around it, so that signals and the exit status stay the
// program's own. It ends when weft does, however that happens.
#pragma once

#include <sys/types.h>

#include "base/buffer.h"
#include "base/error.h"

// Zeroed but for `note`, it is ready, and safe to release.
struct listener {
    note_function *note;
    pid_t perf;
    int lifeline; // perf records until this is closed
    bool is_recording;
};

// Returns once perf is recording into `path`, and has set the environment so that it hears weft's
// children. Where that is permitted, it records the whole system's scheduling too.
bool listener_start(struct listener *listener, const char *path, struct error *err);
// Waits until the file is whole.
void listener_deinit(struct listener *listener);

// Adds the command that records programs that are already running.
bool listener_command(struct buffer *out, struct error *err);
