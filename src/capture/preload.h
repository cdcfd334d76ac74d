// preload.h: makes the programs that weft starts load the heap profiler (src/libweft-heap).
#pragma once

#include "base/error.h"

// Changes the environment. Each process will write a part into `folder`, which is absolute, with a
// sample for every `interval` bytes on average; or with 0, every allocation.
bool preload_heap_profiler(const char *folder, uint64_t interval, struct error *err);
