// child.h: runs a program as if weft were not between it and its caller.
#pragma once

#include "base/error.h"
#include "capture/part_server.h"

enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127, EXIT_SIGNAL_BASE = 128 }; // as in a shell

struct child {
    char *const *argv;
    bool waits_for_all; // and not only for the program
    int64_t duration;   // after which it gets SIGTERM; 0 for no limit
    struct part_server server;
    process_list survivors; // the descendants that were alive when the run ended
    bool is_terminated;     // weft has had SIGTERM, or has lost its terminal
};

// Passes on the signals that are sent to weft meanwhile, and serves parts. Gives waitpid's status;
// a program that cannot be run has the status that a shell would give it, and one that
// is ended at its duration has succeeded.
int run_child(struct child *child, struct error *err);
void child_deinit(struct child *child);
// Ends weft by the signal that ended the child, if one did. Otherwise gives its exit status.
int follow_child(int wait_status);
