// stories.h: a span's critical path as `weft why --id` tells it, with the place of each line on the
// timeline. web/source.js has the types.
#pragma once

#include <pthread.h>

#include "analysis/situations.h"
#include "view/pyramid.h"

// Several threads may ask at once, and take turns. It builds its indexes for the first story.
struct storyteller {
    const struct timeline_index *index;
    uint64_t pieces; // of all the paths so far

    // The rest is private.
    pthread_mutex_t lock;
    struct narrator narrator;
    bool is_ready;
};

void storyteller_init(struct storyteller *teller, const struct timeline_index *index);
// As the next member of an array, or null if the path says no more than the span does.
bool put_story(struct buffer *out, struct storyteller *teller, uint32_t span, struct error *err);
void storyteller_deinit(struct storyteller *teller);
