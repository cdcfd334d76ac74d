// saved_link.h: the file that keeps what a port or a connection has sent.
//
// It is just those bytes, unless the link went away and came back. Then the bytes of each time that
// it was up are a part, and a mark follows each part. The marks lead back from the file's end, so
// no other file has to be searched for them.
#pragma once

#include "base/archive.h"

// Set `fd`, and zero the rest. Its functions report failure through errno.
struct link_saver {
    int fd;
    bool is_lost; // for its user to set: the next bytes start a new part

    // The rest is private.
    bool has_parts, owes_mark;
    uint64_t part_size;
};

bool link_saver_add(struct link_saver *saver, struct text bytes);
// Only a pipe needs it. A file is whole at all times.
bool link_saver_finish(struct link_saver *saver);

typedef VEC(struct saved_part { uint64_t start, size; }) saved_parts;

// Of a regular file of that size, in order. There are none unless it has marks.
saved_parts find_saved_parts(const struct unpacked_archive *archive, const char *path,
                             uint64_t size);
bool ends_with_part_mark(struct text bytes);
