// cache_entry.h: one store in the cache: a folder with the files of its image, and a manifest.
//
// The manifest is written last, and has a checksum. It has a stamp of each file of the image, so
// any write to one spoils the entry, and finding that out takes the same time for any size. What
// no stamp would show is a crash of the machine before all was on the disk. So an entry lasts only
// until the next boot.
#pragma once

#include "base/stamps.h"
#include "store/image.h"

// A zeroed one is safe to release.
struct manifest {
    char *working_folder; // that relative paths start from
    struct buffer key;
    uint32_t qualities;
    struct stamps inputs, lookups;
    struct stamp image[IMAGE_PARTS];
};

// These take the entry's open folder.

// Fails unless the entry is whole, private, and of this boot.
bool entry_read_manifest(int entry, struct manifest *manifest);
// Fails if the image has been touched.
bool entry_restore(int entry, const struct manifest *manifest, struct store *store,
                   struct catalog *catalog, struct arena *constants);
// Replaces what the folder has, and sets the stamps of the image.
bool entry_write(int entry, struct manifest *manifest, const struct image *image);

uint64_t manifest_image_size(const struct manifest *manifest);
void manifest_deinit(struct manifest *manifest);
