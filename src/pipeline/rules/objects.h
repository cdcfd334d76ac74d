// objects.h: the names that events have given to queues, callbacks and the like, for later events
// that have only their addresses. An address holds within its process, or else within its source.
#pragma once

#include "base/map.h"
#include "model/sweep.h"

struct object_id {
    uint32_t kind; // a string
    uint64_t number;
};

// A zeroed one knows of none. While following, those that were not used for long are forgotten.
struct objects {
    struct map recent, older; // names; an object is in at most one of them
};

// The name is a string, and replaces any other. With 0, the object has none from now on.
void objects_set_name(struct objects *objects, struct catalog *catalog, const struct event *raw,
                      struct object_id id, uint32_t name);
// 0 if it has none.
uint32_t objects_name(struct objects *objects, struct catalog *catalog, const struct event *raw,
                      struct object_id id);
// A name is kept for no longer than its process is.
void objects_mark(const struct objects *objects, struct marks *marks);
void objects_forget(struct objects *objects, const struct marks *marks);
void objects_deinit(struct objects *objects);
