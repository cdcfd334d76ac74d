// capture.h: runs a program so that it and its children record into a folder (parts.h).
#pragma once

#include "capture/child.h"
#include "capture/parts.h"

struct capture {
    char *const *program;
    const char *ring; // a size; NULL for growing files
    bool user_events, has_heap, has_cmdlines, waits;
    uint64_t heap_interval; // 0 for every allocation
    unsigned sample_hz;     // 0 for no samples
    bool off_cpu;
    pid_t pid;        // to attach to, in place of a program (attach.h)
    int64_t duration; // 0 for no limit
    note_function *note;
};

struct outcome {
    int ending;         // waitpid's status
    size_t survivors;   // descendants that are still running
    size_t unfinished;  // processes whose further events the trace will lack
    uint64_t dropped;   // events of those that could not make their files
    bool is_terminated; // weft itself was told to end, and not by Ctrl-C
};

// Changes the environment, and lists the parts at the end. If it fails, nothing was recorded.
struct outcome capture_run(const struct capture *capture, struct parts *parts, struct error *err);
// Says what the program should have recorded, and has not. Gives false if there is nothing to join.
bool capture_check(const struct capture *capture, const struct parts *parts,
                   struct outcome outcome);
