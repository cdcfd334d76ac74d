// crashes.h: keeps the recording of a run that died, where a new run would replace it.
//
// "app.fxt" becomes "app.crash-1.fxt", which then stays. The latest of the later ones are
// "app.crash-2.fxt" and up, oldest first.
#pragma once

#include <stdbool.h>

#include "wire/recording.h"

enum { KEPT_CRASHES = 4 };

// False for a finished recording, and for any other file.
bool weft_read_unfinished_header(int fd, struct meta_file *header);

// The caller holds the lock of the file at `path`, which keeps other runs from doing the same.
// Returns 0 or an errno value.
int weft_keep_crash(const char *path);
