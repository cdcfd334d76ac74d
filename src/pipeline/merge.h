// merge.h: holds batches that are each in order of time, and gives their events as far as a
// watermark allows. Events of one time keep the order in which they came.
#pragma once

#include "model/sweep.h"

// Zeroed but for its first member, it is empty.
struct merge {
    // Orders each track by itself, so that a batch goes on in long stretches.  The events that
    // share tracks (event.h) then come in no particular order.
    bool is_by_track;
    bool takes_all; // batches that are in order: with complete events, and however much it holds

    // The rest is private.
    VEC(struct held_batch *) heap; // by their next events
    VEC(struct held_batch *) spent;
    size_t size, size_when_shrunk; // of the memory that those in the heap take
    uint64_t added;
};

// Takes the batch's content, unless that is out of order or too much is held already.
bool merge_add(struct merge *merge, struct batch *batch);
// Of the memory that it holds.
size_t merge_size(const struct merge *merge);
bool merge_is_full(const struct merge *merge);
// Whether any event is at or before `until`.
bool merge_has_due(const struct merge *merge, int64_t until);
// Adds some of those to the empty batch. Their details last until the next merge_add.
void merge_next(struct merge *merge, int64_t until, struct batch *out);
void merge_mark(const struct merge *merge, struct marks *marks);
void merge_deinit(struct merge *merge);
