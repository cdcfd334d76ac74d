// tracefs.h: what the kernel says of its tracepoints.
//
// After a boot, tracefs is often not mounted. weft then makes a mount that is attached nowhere, so
// that no other process sees it, and it goes away with its descriptor.
#pragma once

#include "base/buffer.h"

// A descriptor of its top folder, or -1 with errno set: to ENOENT if it is not mounted, and weft
// may not mount it.
int tracefs_open(void);
// Adds the text that describes the tracepoint's data. Gives 0 or an errno value.
int tracefs_read_format(int tracefs, const char *system, const char *name, struct buffer *format,
                        uint64_t *id);
