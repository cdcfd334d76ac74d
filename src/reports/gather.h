// gather.h: reads traces into a call tree, for `flame` and for `top` of functions.
#pragma once

#include "analysis/call_tree.h"
#include "pipeline/pipeline.h"

struct profile_request {
    enum measure measure; // MEASURES for the default
    // Only what is inside a span that has one of these names, if there are any, and has failed, if
    // that is asked for. Allocations do not know their span.
    pattern_list in;
    bool only_failed;
    bool marks_blocked; // see wall_profile.h
    // If set, the tree's owners are the labels of this argument (labels.h), and not threads.
    const char *by;
};

static inline bool request_has_spans(const struct profile_request *request) {
    return request->in.count || request->only_failed;
}

// Sets the request's measure, and finishes the tree. Fails if there is nothing to show.
bool gather_profile(struct pipeline *pipeline, struct profile_request *request,
                    struct call_tree *tree, struct error *err);
// The same from a store of the whole trace.
bool gather_from_store(struct store *store, const struct selection *selection,
                       struct profile_request *request, struct call_tree *tree, struct error *err);
