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
    uint64_t starts, stops;
    uint64_t doubtful_roots; // of spans whose parent may have been forgotten
};

// Of its begins and ends.
static inline uint64_t activity_key(struct trace_id id) {
    return hash_word(hash_word(id.high) ^ id.low);
}

// The furthest ancestor that is known, which for an unknown span is itself.
struct trace_id activities_root(struct activities *activities, struct trace_id id);
// `scope` is that of its begin's key, and is not 0.
void activities_start(struct activities *activities, const struct span_ids *ids, uint32_t scope);
// Gives the scope of its start, or 0 if it is not open.
uint32_t activities_stop(struct activities *activities, struct trace_id id);
// If it is unknown, it is never forgotten once it starts.
void activities_await(struct activities *activities, struct trace_id id);
// The root of a span that stood as a root only because it was awaited.
struct trace_id activities_late_root(const struct activities *activities, struct trace_id root);
// While following: forgets the oldest of those that are open, whose spans have been abandoned.
void activities_bound(struct activities *activities);
void activities_deinit(struct activities *activities);
