// debuginfod.h: files from the servers in DEBUGINFOD_URLS. Without that, nothing is loaded or
// asked.
#pragma once

#include "base/base.h"

enum served_file { SERVED_DEBUG_FILE, SERVED_PROGRAM };

const char *debuginfod_servers(void);
bool debuginfod_is_wanted(void);
// Whether it is wanted, and its library is installed.
bool debuginfod_is_usable(void);
// The path of a copy in the user's cache, which the caller frees; or NULL.
char *debuginfod_fetch(enum served_file kind, struct text build_id);
