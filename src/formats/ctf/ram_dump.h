// ram_dump.h: finds the rings of `weft gen` in a file that has more of a target's memory, and makes
// a file of each.
#pragma once

#include "formats/ctf/stream.h"

typedef VEC(struct ctf_file) ctf_files;

// What those files are made of. A zeroed one is empty.
struct found_rings {
    VEC(struct ring_file *) files;
};

// False if the file is to be read as it is: it is a stream of packets, or just one ring, or has
// none. Otherwise it adds the rings to `files`, or fails if all are of another build.
bool ctf_take_rings(const struct ctf_file *file, struct found_rings *found, ctf_files *files,
                    struct error *err);
void found_rings_deinit(struct found_rings *found);
