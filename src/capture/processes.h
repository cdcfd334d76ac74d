// processes.h: what /proc says about weft's descendants.
//
// weft is their subreaper, so an orphan, such as a daemon, becomes its child and stays among them.
#pragma once

#include <sys/types.h>

#include "base/buffer.h"

struct process_status {
    pid_t pid, parent;
    pid_t leader;  // differs if `pid` is only a thread's
    pid_t own_pid; // as it sees itself, in its own namespace
    bool has_ended;
    bool has_children; // known only in a list
    char name[sizeof "fifteen letters"];
};

typedef VEC(struct process_status) process_list;

// A zeroed one is safe to release.
struct family {
    // Children that weft had before the program: perf, or those of a shell that called exec.
    process_list others;
};

// Call it just before the program is started.
void family_init(struct family *family);
// Takes a child that weft has waited for, whose pid may now be used again.
void family_forget(struct family *family, pid_t child);
// Whether the process is the program, or descends from it. If so, this fills `status`.
bool family_has(const struct family *family, pid_t pid, struct process_status *status);
// Whether there is none left, not even one that has ended and is yet to be waited for.
bool family_is_gone(const struct family *family);
// Those that are alive. The caller releases the list.
process_list family_list(const struct family *family);
void family_deinit(struct family *family);

// Adds a file of its folder in /proc. False if that gives nothing.
bool process_read_file(pid_t pid, const char *name, struct buffer *text);
// False if there is no such process.
bool process_read_status(pid_t pid, struct process_status *status);
// Whether it has loaded libweft or the heap profiler to record for weft; or else cannot be seen.
bool process_may_trace(pid_t pid);
