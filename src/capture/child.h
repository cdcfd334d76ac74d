// child.h: runs a program as if weft were not between it and its caller.
#pragma once

#include "base/error.h"

enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127, EXIT_SIGNAL_BASE = 128 }; // as in a shell

// Passes on the signals that are sent to weft meanwhile. Gives waitpid's status; a program that
// cannot be run has the status that a shell would give it.
int run_child(char *const *argv, struct error *err);
// Ends weft by the signal that ended the child, if one did. Otherwise gives its exit status.
int follow_child(int wait_status);
