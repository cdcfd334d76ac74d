// sweep.h: frees the catalog's entries that nothing refers to, so that following can go on for
// ever.
//
// A sweep runs between two batches. Whatever holds ids from one batch to the next has a keeper,
// which marks them, or else drops them if they are only a cache. The ids that are not marked are
// given out again, and all strings and symbols move. Raw classes, their sources and the fields that
// their readers add anew are never freed.
//
// Few traces say when a thread or a track is gone for good. A keeper then marks those that were
// used last, and counts the others.
#pragma once

#include "model/batch.h"
#include "model/catalog.h"

enum { BYTES_FOR_AN_ENTRY = 128 }; // of text, in judging how much has been added

struct marks {
    const struct catalog *catalog;
    bool *strings, *classes, *fields, *tracks, *threads, *processes; // by id
    bool *mappings, *frames, *callsites, *sources;
    uint32_t *symbols; // not 0 if it is marked; for `forget`, the id that it has moved to
};

// These do nothing unless the catalog `is_swept`. A keeper is known by its owner.
void catalog_add_keeper(struct catalog *catalog, struct keeper keeper);
void catalog_remove_keeper(struct catalog *catalog, const void *owner);
// For what cannot tell which ids it holds. The catalog only grows until that keeper is removed.
void catalog_keep_all(struct catalog *catalog, void *owner);
// Sets the `last_use` of the events' threads, and whether they have exited.
void catalog_note_uses(struct catalog *catalog, const struct batch *batch);
// Sweeps it if enough has been added since the last time.
void catalog_sweep(struct catalog *catalog);

// Each also marks what that entry refers to.
void mark_source(struct marks *marks, uint32_t id);
void mark_class(struct marks *marks, uint32_t id);
void mark_field(struct marks *marks, uint32_t id);
void mark_track(struct marks *marks, uint32_t id);
void mark_thread(struct marks *marks, uint32_t id);
void mark_process(struct marks *marks, uint32_t id);
void mark_mapping(struct marks *marks, uint32_t id);
void mark_symbols(struct marks *marks, uint32_t first, uint32_t count);
void mark_frame(struct marks *marks, uint32_t id);
void mark_stack(struct marks *marks, uint32_t id);
void mark_args(struct marks *marks, const struct event *event);
// From that event on.
void mark_events(struct marks *marks, const struct batch *batch, size_t first);

typedef VEC(int64_t) use_list;

extern const struct diagnostic THREADS_FORGOTTEN, WRITERS_FORGOTTEN;

// Of the `most` latest uses, the earliest; or 0 if there are no more than that. It empties the
// list.
int64_t oldest_kept_use(use_list *uses, size_t most);

// These two remove the entries for which the condition does not hold.
#define vec_keep_if(item, vec, condition)                                                          \
    do {                                                                                           \
        size_t kept_ = 0;                                                                          \
        vec_each (item, vec)                                                                       \
            if (condition)                                                                         \
                (vec)->at[kept_++] = *item;                                                        \
        (vec)->count = kept_;                                                                      \
    } while (0)

#define map_keep_if(entry, from, condition)                                                        \
    do {                                                                                           \
        struct map kept_ = {0};                                                                    \
        map_each (entry, from)                                                                     \
            if (condition)                                                                         \
                map_put(&kept_, entry->a, entry->b, entry->value);                                 \
        map_deinit(from);                                                                          \
        *(from) = kept_;                                                                           \
    } while (0)

// For a vector whose items the map finds by one more than their index. The condition may use the
// map's `entry` and the `item`, and their order is lost.
#define numbered_keep_if(entry, item, numbers, vec, condition)                                     \
    do {                                                                                           \
        __typeof__(*(vec)) items_ = {0};                                                           \
        struct map numbers_ = {0};                                                                 \
        map_each (entry, numbers) {                                                                \
            __auto_type item = &(vec)->at[entry->value - 1];                                       \
            if (!(condition))                                                                      \
                continue;                                                                          \
            *vec_add(&items_) = *item;                                                             \
            map_put(&numbers_, entry->a, entry->b, items_.count);                                  \
        }                                                                                          \
        vec_deinit(vec);                                                                           \
        map_deinit(numbers);                                                                       \
        *(vec) = items_;                                                                           \
        *(numbers) = numbers_;                                                                     \
    } while (0)

// Removes the entries whose values are ids that are not marked.
void map_keep_marked(struct map *map, const bool *marked);
