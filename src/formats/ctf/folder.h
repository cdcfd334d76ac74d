// folder.h: finds the stream files that appear in a trace's folder, and sees them go.
#pragma once

#include "base/file_key.h"
#include "formats/ctf/stream.h"

// It is open from when it is found, so it can be read after its tracer has removed it.
struct stream_file {
    char *path;
    struct transport *transport;
    struct input input;
    struct ctf_file identity; // that of its first packet, once it is claimed
    struct file_key key;
    bool is_claimed;
};

typedef VEC(struct stream_file *) stream_files;

// Zeroed but for its first paragraph, it has found none.
struct stream_folder {
    const char *path, *metadata;
    struct following *following;
    struct diagnostics *diagnostics;

    stream_files open;
    bool is_gone; // from its path

    // The rest is private.
    struct file_key key;
    struct map known; // the keys of the files that were there last time
    int64_t changed;
};

void stream_folder_look(struct stream_folder *folder);
// Lists, in order of their first packets, the files that nobody has claimed and that have one.
// Unless it is `patient`, a packet that the metadata does not know counts. When the following
// stops, any bytes do.
void stream_folder_claim(struct stream_folder *folder, const struct ctf_program *program,
                         bool is_patient, stream_files *claimed);
// NULL unless a file that nobody has claimed has some bytes.
const struct stream_file *stream_folder_unclaimed(const struct stream_folder *folder);
void stream_folder_close(struct stream_folder *folder, struct stream_file *file);
void stream_folder_deinit(struct stream_folder *folder);
