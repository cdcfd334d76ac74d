// preload.h: makes the programs that weft starts load weft's libraries.
#pragma once

#include "base/error.h"

// Changes the environment. Each process will write a part into `folder`, which is absolute, with a
// sample for every `interval` bytes on average; or with 0, every allocation.
bool preload_heap_profiler(const char *folder, uint64_t interval, struct error *err);
// Likewise, so that programs that lack libweft can leave their command lines (wire/cmdline.h).
bool preload_cmdline_writer(struct error *err);
