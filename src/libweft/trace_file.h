// trace_file.h: the name, the lock and the disk space of a recording's file.
//
// Space is reserved before it is mapped, and the file never outgrows RLIMIT_FSIZE, so a full disk
// raises neither SIGBUS nor SIGXFSZ. If the program closes the descriptor, the file is opened again
// by its path. Functions that return an int give 0 or an errno value.
#pragma once

#include <errno.h>
#include <limits.h>
#include <sys/types.h>

#include "libweft/system.h"

enum { FILE_WAS_CUT = ECANCELED }; // the file is shorter than it has been

struct trace_file {
    char path[PATH_MAX];
    atomic_int fd; // -1 if not open
    dev_t device;
    ino_t inode;
    _Atomic uint64_t size;     // that it is known to have reached
    _Atomic uint64_t claimed;  // by writers, who may not have written their parts yet
    _Atomic uint64_t reserved; // disk space has been got up to here
};

struct file_extent {
    uint64_t offset;
    size_t size;
};

// In a pattern, %p stands for the process id and %% for a percent sign. This gives the absolute
// pattern that means the same.
int weft_absolute_pattern(const char *pattern, char absolute[PATH_MAX]);

// Of an absolute path: its dot, or else the end.
const char *weft_find_extension(const char *path);

uint64_t weft_file_size_limit(void);

// ---- For one thread at a time ----

// Creates and locks an empty file. A file that exists is replaced only if `may_replace` is set,
// the pattern has no %p and nobody has it locked; otherwise the new file gets a name beside it. An
// unfinished recording is moved aside first (crashes.h). Gives ENODEV for a path that is not a
// regular file.
int weft_file_create(struct trace_file *file, const char *pattern, bool may_replace);

// Gives an empty file its final size, which takes no disk space.
int weft_file_make_sparse(struct trace_file *file, uint64_t size);

// Empties the file, unless it still starts as a recording does.
bool weft_file_start_again(struct trace_file *file);

// A descriptor that does not share the lock, or -1.
int weft_file_open_again(struct trace_file *file);

// Releases the lock and all space beyond `size`, and closes the file.
void weft_file_finish(struct trace_file *file, uint64_t size);

// Only closes it, as a forked child must.
void weft_file_close(struct trace_file *file);

// Removes and closes it.
void weft_file_discard(struct trace_file *file);

// ---- For any number of threads at once. These take no lock. ----

// Makes sure of the descriptor, and that the file has not been cut.
int weft_file_check(struct trace_file *file);

// These add to the end. A failure may leave a `place` that is claimed, to be given to the next
// call.
int weft_file_add_zeros(struct trace_file *file, size_t size, struct file_extent *place);
// Success clears `place`.
int weft_file_append(struct trace_file *file, const void *bytes, size_t size,
                     struct file_extent *place);

// Adds zeros, a whole number of pages, and maps them for good.
int weft_file_extend(struct trace_file *file, size_t size, uint64_t **mapping);

// Gets disk space for the next part of a sparse file, all of which is mapped at `memory`.
int weft_file_back(struct trace_file *file, void *memory, uint64_t offset, size_t size);
