// file_key.h: tells a file from all others, whatever its name. A file system gives the inode of a
// removed file to the next, so that alone does not.
#pragma once

#include "base/base.h"

struct file_key {
    uint64_t inode, origin; // the second is from its device and its birth
};

bool file_key_of(const char *path, struct file_key *key);
