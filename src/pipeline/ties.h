// ties.h: the order in which events of one time take effect.
//
// On each track it is file order, but for complete events. Those are written when they end, after
// all that happened inside them, so the longest goes first, and flow events wait for them.
//
// On tracks with `ends_go_first` it is ends, then complete events from the longest, then the rest.
// An end whose begin has the same time is among the rest, so that the two still pair up. So is a
// cut (gaps.h), with the ends that follow it on its track.
//
// Where a begin and a complete event start together, same_starts.h has the last word.
#pragma once

#include "model/batch.h"
#include "model/catalog.h"

// Room to work in. Zeroed but for its catalog, it is ready.
struct tie_breaker {
    const struct catalog *catalog;
    VEC(struct tie) all, completes, flows;
    VEC(size_t) places;
    struct map begins; // how many of one time are open
    struct map cut_tracks;
};

// The batch is in order of time, and holds all of each time that it has.
void order_ties(struct tie_breaker *t, struct batch *batch);
void tie_breaker_deinit(struct tie_breaker *t);
