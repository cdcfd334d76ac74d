// web.h: the files of web/, which the build puts into the program.
#pragma once

#include "base/base.h"

struct web_file {
    const char *name, *content;
    const char *sha256; // in hex
};

// Up to one with no name.
extern const struct web_file WEB_FILES[];

// NULL if there is none.
const struct web_file *web_file_find(const char *name);
