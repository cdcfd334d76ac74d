// own_allocator.h: tells from the program's symbols whether it allocates past the profiler.
#pragma once

// The name of a function through which it does, or NULL.
const char *own_allocator(void);
