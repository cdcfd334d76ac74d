// growing_metadata.h: the program of a trace that is followed, whose metadata may grow or be
// replaced.
#pragma once

#include <sys/stat.h>

#include "formats/ctf/trace.h"

// Zeroed but for its first paragraph, it has read nothing.
struct growing_metadata {
    struct catalog *catalog;
    const char *path;
    uint32_t source;
    bool is_being_written; // so one that has no events yet is taken to be unfinished

    struct ctf_program *program; // the last that could be used, or NULL
    struct error problem;        // of the file as it is now, which may be only half written

    // The rest is private.
    struct ctf_program *replaced;
    struct stat status;
    bool was_read;
};

// Gives whether there is a new program. The one before lasts until the next call.
bool growing_metadata_look(struct growing_metadata *metadata);
void growing_metadata_mark(const struct growing_metadata *metadata, struct marks *marks);
void growing_metadata_deinit(struct growing_metadata *metadata);
