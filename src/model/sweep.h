// sweep.h: frees the catalog's entries that nothing refers to, so that following can go on for
// ever.
//
// A sweep runs between two batches. Whatever holds ids from one batch to the next has a keeper,
// which marks them, or else drops them if they are only a cache. The ids of strings, classes,
// fields, tracks, threads and processes that are not marked are given out again, and all strings
// move. Stacks, raw classes and the fields that their readers add anew are never freed.
#pragma once

#include "model/batch.h"
#include "model/catalog.h"

struct marks {
    bool keeps_all; // set by a keeper that cannot tell what it holds
    const struct catalog *catalog;
    bool *strings, *classes, *fields, *tracks, *threads, *processes; // by id
};

// These do nothing unless the catalog `is_swept`. A keeper is known by its owner.
void catalog_add_keeper(struct catalog *catalog, struct keeper keeper);
void catalog_remove_keeper(struct catalog *catalog, const void *owner);
// Sweeps it if enough has been added since the last time.
void catalog_sweep(struct catalog *catalog);

// Each also marks what that entry refers to.
void mark_class(struct marks *marks, uint32_t id);
void mark_field(struct marks *marks, uint32_t id);
void mark_track(struct marks *marks, uint32_t id);
void mark_thread(struct marks *marks, uint32_t id);
void mark_process(struct marks *marks, uint32_t id);
void mark_args(struct marks *marks, const struct event *event);
// From that event on.
void mark_events(struct marks *marks, const struct batch *batch, size_t first);

// Removes the entries for which the condition does not hold.
#define map_keep_if(entry, from, condition)                                                        \
    do {                                                                                           \
        struct map kept_ = {0};                                                                    \
        map_each (entry, from)                                                                     \
            if (condition)                                                                         \
                map_put(&kept_, entry->a, entry->b, entry->value);                                 \
        map_deinit(from);                                                                          \
        *(from) = kept_;                                                                           \
    } while (0)

// Removes the entries whose values are ids that are not marked.
void map_keep_marked(struct map *map, const bool *marked);
