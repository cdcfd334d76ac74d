// written_ids.h: gives each span the ids that OTLP asks for: a trace's, and 64 bits of its own that
// no other span of that trace has.
//
// Ids that are fit for it stay as they are, and so match those in `traceparent` headers. Spans come
// in order of time.
#pragma once

#include "base/map.h"
#include "model/event.h"

// Zeroed but for its seed, it is ready.
struct id_maker {
    uint64_t seed; // so that two traces get different ids
    uint64_t made;
    struct map spans, roots; // the latest stand-ins for ids that may be used again
};

// `around` has the written ids of the span around the event on its track, or is NULL.
struct span_ids written_parent(struct id_maker *m, const struct event *event,
                               const struct span_ids *around, uint32_t process);
// The same, with an id of its own, and a trace of its own if it is in none.
struct span_ids written_ids(struct id_maker *m, const struct event *event,
                            const struct span_ids *around, uint32_t process);
void id_maker_deinit(struct id_maker *m);
