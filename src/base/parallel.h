// parallel.h: does pieces of work that share nothing on several threads.
#pragma once

#include "base/base.h"

// Calls `work` once for each number below `count`, in no set order, and returns when all are done.
// The caller's thread takes part, so nothing fails if no other can be started.
void parallel_for(size_t count, void (*work)(void *context, size_t number), void *context);
