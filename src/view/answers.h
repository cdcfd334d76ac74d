// answers.h: what the page asks for, as JSON. web/source.js has the types.
//
// None of these changes the store or the catalog, so several threads may work on them at once.
#pragma once

#include "view/thinning.h"

// Lets long work find out, now and then, that nobody waits for it any more.
struct cancellation {
    bool (*is_over)(void *context);
    void *context;
};

static inline bool is_cancelled(struct cancellation cancellation) {
    return cancellation.is_over && cancellation.is_over(cancellation.context);
}

// Some lanes, by number, in a window.
struct lane_request {
    struct window window;
    VEC(uint32_t) lanes;
    struct cancellation cancellation;
};

static inline void lane_request_deinit(struct lane_request *request) {
    vec_deinit(&request->lanes);
}

// The trace's sources, processes, threads and tracks, what it lacks, and where it is busy.
void answer_outline(struct buffer *out, const struct timeline_index *index);
// Stops at about `most` cells, and returns whether those were all.
bool answer_cells(struct buffer *out, const struct timeline_index *index,
                  const struct lane_request *request, size_t most);
// The cells of all lanes, at all the zooms that are kept, so that a page with no server merges
// none.
void answer_all_zooms(struct buffer *out, const struct timeline_index *index,
                      const struct thinning *thinning);
// A call tree and a table of names. The request has the first lane of each track, and those of
// another kind than its first are left out. That kind is spans, samples or allocations.
void answer_profile(struct buffer *out, const struct timeline_index *index,
                    const struct lane_request *request);
// For each thread, its id and its time in each activity. Only the lanes of CPUs and states count.
void answer_thread_times(struct buffer *out, const struct timeline_index *index,
                         const struct lane_request *request);

static inline bool has_profile(enum item_kind kind) {
    return kind == ITEM_SPAN || kind >= ITEM_SAMPLE;
}

// Whether it is the first, or the only one, of what the page shows as a track.
static inline bool lane_starts_track(const struct lane *lane) {
    return lane->kind != ITEM_SPAN || lane->key.detail == 0;
}
