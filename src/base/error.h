// error.h: why something could not be done. A function that returns false or NULL has put the
// reason in its `err`. Only the command line prints it.
#pragma once

#include "base/base.h"

struct error {
    bool failed;
    char message[1024]; // one line, which starts with the file if there is one
    char excerpt[2048]; // whole lines that show the place, safe for a terminal; or nothing
};

// Tells the user one line at once, for work that goes on while they wait.
typedef PRINTF_LIKE(1, 2) void note_function(const char *format, ...);

// Keeps the first failure, since later ones follow from it. Always returns false.
COLD PRINTF_LIKE(2, 3) bool fail(struct error *err, const char *format, ...);
// The same, with the reason of `other`, if that has failed.
COLD bool fail_as(struct error *err, const struct error *other);
