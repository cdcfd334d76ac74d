// file.h: whole reads and writes, and temporary files. They report failure through errno.
#pragma once

#include <sys/types.h>

#include "base/buffer.h"

// Reads until `size` bytes or the end of the file; -1 on failure.
ssize_t read_at(int fd, void *into, size_t size, uint64_t offset);
// Adds the bytes as they are, even where the size is not known, as in /proc. False if there are
// none.
bool read_whole_file(const char *path, struct buffer *bytes);
bool read_to_end(int fd, struct buffer *bytes);
bool write_at(int fd, const void *bytes, size_t size, uint64_t offset);
bool write_all(int fd, const void *bytes, size_t size);
// Maps the start of a file; NULL on failure, as for a size that a 32-bit CPU cannot address.
void *map_file(int fd, uint64_t size, int protection, int flags);

// Takes -1 for none.
void close_descriptor(const int *fd);

// With one slash between them, unless the folder is empty. The caller frees it.
char *join_path(const char *folder, const char *name);
// Whether both paths lead to one regular file.
bool is_same_file(const char *a, const char *b);

// Takes an open folder.
void remove_files_in(int folder);
// Removes a folder that has only files, and those.
void remove_flat_folder(const char *path);

// TMPDIR, or else a folder that is on a disk: /tmp is often memory.
const char *temporary_folder(void);
// A file with no name in that folder; -1 if its file system has no such files.
int open_unnamed_file(const char *folder);
// A file with no name, which is gone once it is closed, however the process ends; -1 on failure.
int open_temporary_file(void);
// Gives such a file a name in an open folder, if that is on its file system, and that allows it.
bool link_unnamed_file(int fd, int folder, const char *name);
