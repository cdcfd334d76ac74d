// image.h: a store and its catalog as a few files, from which the same build can take them again.
//
// What grows with the trace is mapped, and so costs nothing until it is read.
#pragma once

#include "base/arena.h"
#include "store/store.h"

enum image_part {
    IMAGE_CELLS,
    IMAGE_FLOW_CELLS,
    IMAGE_TEXTS,
    IMAGE_BLOCKS,
    IMAGE_SPAN_PARENTS,
    IMAGE_LOG_SPANS,
    IMAGE_CATALOG, // with the tables' dimensions
    IMAGE_PARTS
};

// It borrows from its store. A zeroed one is safe to release.
struct image {
    struct image_file {
        struct text bytes;
        int fd; // of a temporary file that has just those, or -1
    } files[IMAGE_PARTS];
    struct buffer blocks, catalog;
};

// Takes a store as it was loaded, before anything has added to it or to its catalog.
void image_init(struct image *image, struct store *store);
void image_deinit(struct image *image);

// Replaces the store and the catalog. The files are trusted, and may be closed afterwards. The
// catalog's diagnostics and the names of its formats, elsewhere constants, go into `constants`.
bool image_restore(const int files[IMAGE_PARTS], struct store *store, struct catalog *catalog,
                   struct arena *constants);

// These two copy a catalog alone, into a zeroed one. The first leaves it as it is.
void image_pack_catalog(struct buffer *out, struct catalog *catalog);
void image_unpack_catalog(struct text packed, struct catalog *catalog, struct arena *constants);
