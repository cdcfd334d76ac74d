// trace_file.h: the name, the lock and the disk space of a recording's file.
//
// Space is reserved before it is mapped, and the file never outgrows RLIMIT_FSIZE, so the program
// gets neither SIGBUS nor SIGXFSZ. It grows at its end only and by whole pieces, so it has no
// holes. If the program closes the descriptor, the file is opened again by its path.
//
// Call these under LOCK_FILE. They return 0 or an errno value.
#pragma once

#include <limits.h>
#include <sys/types.h>

#include "libweft/system.h"

struct trace_file {
    char path[PATH_MAX];
    int fd; // -1 if not open
    dev_t device;
    ino_t inode;
    uint64_t size;
    uint64_t reserved; // disk space has been asked for up to here
};

// In a pattern, %p stands for the process id and %% for a percent sign. This gives the absolute
// pattern that means the same.
int weft_absolute_pattern(const char *pattern, char absolute[PATH_MAX]);

// Creates and locks an empty file. A file that exists is replaced only if `may_replace` is set,
// the pattern has no %p and nobody has it locked; otherwise the new file gets a name beside it.
// Gives ENODEV for a path that is not a regular file.
int weft_file_create(struct trace_file *file, const char *pattern, bool may_replace);

// Adds zeros, a whole number of pages unless nothing follows, and maps them.
int weft_file_extend(struct trace_file *file, size_t size, uint64_t **mapping);

int weft_file_append(struct trace_file *file, const void *bytes, size_t size);

// Releases the surplus space and the lock, and closes the file.
void weft_file_finish(struct trace_file *file);

// Only closes it, as a forked child must.
void weft_file_close(struct trace_file *file);

uint64_t weft_file_size_limit(void);
