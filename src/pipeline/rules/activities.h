// activities.h: the spans that raw events have started, by their 128-bit ids.
//
// A start names only its parent, so its root comes from here. The parent may have stopped by then:
// the last MAX_STOPPED that did are kept.
#pragma once

#include "base/map.h"
#include "base/vec.h"
#include "model/event.h"

enum { MAX_STOPPED = 1 << 16 };

// A zeroed one knows of none.
struct activities {
    VEC(struct activity) all;
    struct map places; // by id: one more than the index
    size_t first_free;
    VEC(struct trace_id) stopped; // a ring
    uint64_t keys, stops;
    uint64_t doubtful_roots; // of spans whose parent may have been forgotten
};

// The furthest ancestor that is known, which for an unknown span is itself.
struct trace_id activities_root(struct activities *activities, struct trace_id id);
// These give a key that only the starts and stops of this id have. A stop of nothing gives 0.
uint64_t activities_start(struct activities *activities, const struct span_ids *ids);
uint64_t activities_stop(struct activities *activities, struct trace_id id);
void activities_deinit(struct activities *activities);
