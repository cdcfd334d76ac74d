// outer_ids.h: what weft's samples call the threads of a run's parts that were written in other
// namespaces, and how their clocks differ (wire/namespaces.h).
#pragma once

#include "base/archive.h"
#include "model/batch.h"
#include "model/thread_registry.h"

// Of one folder. A zeroed one has read none.
struct outer_ids {
    uint32_t run;
    struct string_pool names;
    VEC(struct foreign_part {
        struct map ids;
        int64_t clock_ahead;
    })
    parts;               // by name
    int64_t clock_ahead; // of the part that is being read
};

// Starts on the part at `path`, which is the registry's source, and gives the registry its ids.
void outer_ids_open_part(struct outer_ids *ids, struct thread_registry *registry,
                         const struct unpacked_archive *archive, const char *path);
// These move its times to the run's clock: each batch, and at its end what its source says.
void outer_ids_move(const struct outer_ids *ids, struct batch *batch);
void outer_ids_close_part(struct outer_ids *ids, const struct thread_registry *registry);
void outer_ids_deinit(struct outer_ids *ids);
