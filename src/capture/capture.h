// capture.h: runs a program so that it and its children record into a folder (parts.h).
#pragma once

#include "capture/child.h"
#include "capture/parts.h"

struct capture {
    char *const *program;
    const char *ring; // a size; NULL for growing files
    bool user_events, has_heap;
    uint64_t heap_interval; // 0 for every allocation
    unsigned sample_hz;     // 0 for no samples
    note_function *note;
};

// Changes the environment. Gives waitpid's status. If it fails, nothing was recorded.
int capture_run(const struct capture *capture, const struct parts *parts, struct error *err);
// Takes that status. Says what the program should have recorded, and has not. If that is all, the
// folder is gone, and this gives false.
bool capture_check(const struct capture *capture, const struct parts *parts, int ending);
