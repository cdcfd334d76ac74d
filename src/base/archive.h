// archive.h: a zip or a tar as a folder, whose files have paths such as `traces.zip/run/metadata`.
//
// It is unpacked once, into a spool. An entry's name is only a key, and nothing is written by it.
// The functions that take an archive and a path look in the file system if the archive is NULL, or
// if the path does not start with the archive's own.
#pragma once

#include "base/spool.h"
#include "base/stamps.h"

struct input;

struct archive_member {
    char *name;            // with no `.`, no `..`, and single slashes between its parts
    uint64_t offset, size; // in the spool
    uint64_t unpacked;     // the most that it has given, if it is itself compressed
};

struct unpacked_archive {
    char *path;
    struct stamp stamp;   // from before it was read
    VEC(char *) problems; // each is a line about what could not be read

    // The rest is private.
    VEC(struct archive_member) members; // by name
    struct spool bytes;
    uint64_t packed_size, unpacked_size;
};

// archive_reader.c

// Unpacks the archive that the path names or leads into. `archive` stays NULL if there is none.
bool archive_open(struct unpacked_archive **archive, const char *path, struct error *err);
// The same for an input that is open, such as a pipe. The archive's path is the input's name.
bool archive_open_input(struct unpacked_archive **archive, struct input *in, struct error *err);
void archive_close(struct unpacked_archive **archive);

// archive.c

// A name as the members have it. The caller frees it.
char *archive_plain_name(const char *name);
bool archive_holds(const struct unpacked_archive *archive, const char *path);
// NULL if it has no such file.
struct archive_member *archive_member_at(const struct unpacked_archive *archive, const char *path);
// Several threads may call these two at once.
bool archive_read(const struct unpacked_archive *archive, const struct archive_member *member,
                  void *into, size_t size, uint64_t offset, struct error *err);
// Notes that a compressed member has given so many bytes. False if all of them have given too many.
bool archive_count_unpacked(struct unpacked_archive *archive, struct archive_member *member,
                            uint64_t size);
// The innermost folder that has all of its files. The caller frees it.
char *archive_top_folder(const struct unpacked_archive *archive);

enum entry_kind { ENTRY_MISSING, ENTRY_FILE, ENTRY_FOLDER, ENTRY_OTHER };

struct folder_entry {
    enum entry_kind kind;
    uint64_t size;
    char *path; // only in a list
};

typedef VEC(struct folder_entry) folder_entries;

// It follows links, and sets errno for what is missing.
struct folder_entry entry_at(const struct unpacked_archive *archive, const char *path);
// Those that are not hidden, with numbers in their names in order. A link to a folder is of
// ENTRY_OTHER, so that there are no cycles. It reports failure through errno.
bool list_folder(const struct unpacked_archive *archive, const char *path, folder_entries *entries);
void folder_entries_deinit(folder_entries *entries);
// Gives how many of those bytes a regular file has; 0 if it cannot be read.
size_t read_entry_at(const struct unpacked_archive *archive, const char *path, void *into,
                     size_t size, uint64_t offset);
// Adds all those of a small file, up to 64 MiB.
void read_entry(const struct unpacked_archive *archive, const char *path, struct buffer *bytes);
