// same_starts.h: of a begin and a complete event that start together, the longer holds the other.
//
// A begin's length shows only when its end comes, so this takes two passes over the events. Their
// batches are those that order_ties (ties.h) has put in order.
#pragma once

#include "model/batch.h"
#include "model/catalog.h"

// Zeroed but for its catalog, it is ready.
struct same_starts {
    const struct catalog *catalog;
    VEC(int64_t) ends; // of the begins that start with a complete event
    size_t taken;      // of those, in this pass

    // The rest is private.
    VEC(struct start_track) tracks;
    uint64_t groups;
    VEC(struct starter) starters;
    VEC(size_t) places;
};

// The first pass.
void same_starts_scan(struct same_starts *s, const struct batch *batch);
// Any later one, for which `taken` starts at 0.
void same_starts_order(struct same_starts *s, struct batch *batch);
void same_starts_deinit(struct same_starts *s);
