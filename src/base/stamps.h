// stamps.h: what tells, without reading a file, that it has not changed.
//
// A program can set a file's modification time, but not its change time, which the stamp has too.
#pragma once

#include "base/vec.h"

struct stamp {
    uint64_t device, inode, size;
    int64_t modified, changed; // nanoseconds
    uint32_t mode;
    uint32_t failure; // an errno, so a missing file has a stamp too
};

struct stamped_file {
    char *path;
    bool is_generated; // see stamps_add_generated
    struct stamp stamp;
};

// The files that a result depends on. A zeroed list is empty, and adding to NULL does nothing.
struct stamps {
    VEC(struct stamped_file) files;
    size_t settled;  // how many of them
    bool are_unsure; // something may change with no stamp to show it
};

// `path` starts from an open folder, or AT_FDCWD.
struct stamp stamp_of(int folder, const char *path);

static inline bool stamp_equal(const struct stamp *a, const struct stamp *b) {
    return memcmp(a, b, sizeof *a) == 0;
}

// For a file or a folder that is about to be read, whether or not it is there.
void stamps_add(struct stamps *stamps, const char *path);
// For a file that the kernel generates, which has no times. Its first bytes stand for it.
void stamps_add_generated(struct stamps *stamps, const char *path);
// For a file that may be written through a mapping, which can leave its times as they are. It is
// unsure unless it is a regular file that nobody writes. It does not settle the list.
void stamps_add_at_rest(struct stamps *stamps, const char *path);
// Likewise.
void stamps_add_all(struct stamps *stamps, const struct stamps *others);
// A second change within one tick of the clock would not show. So before a file that has only just
// changed is read, this waits for the next tick; or if ticks are seconds, it leaves the list
// unsure.
void stamps_settle(struct stamps *stamps);
// Whether all are as they were. Relative paths start from `folder`.
bool stamps_hold(const struct stamps *stamps, int folder);
void stamps_deinit(struct stamps *stamps);

// Whether nobody writes it, as far as can be told. A writer has to wait until `fd` is closed.
bool file_is_at_rest(int fd);
