// profiler.h: records the allocations and frees of this process. Any thread may call it, but must
// not do so again from inside a call. These functions may change errno.
#pragma once

#include "libweft-heap/blocks.h"

// Reads the environment. False if that asks for no profile, and then the rest must not be called.
bool profiler_configure(void);
// Makes the part, which otherwise waits for the first allocation.
void profiler_start(void);
// Notes that the program allocates through `function`, which is not recorded. Takes NULL for none.
void profiler_note_unseen(const char *function);
// Gives a forked child an empty heap, where the kernel has not done so.
void profiler_after_fork(void);

// Says that the heap is about to go, and that it has stayed after all. A signal handler or a child
// of vfork may call these.
void profiler_before_exec(void);
void profiler_after_exec(void);

void profiler_allocated(void *address, size_t size);

// A free takes two steps, so that realloc can fail between them. The first must come before the
// allocator can give the address to another thread. It gives no block if none was recorded there.
struct block profiler_take(void *address);
void profiler_freed(struct block block);
void profiler_put_back(struct block block);
