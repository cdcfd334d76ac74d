// holder.h: a second look at what the rules have made, for a trace whose spans overlap (pairs.h).
//
// Each begin is held until its end, and goes on as a complete event; the nesting stage then gives
// overflow tracks to those that need them. All the gaps are known by now, so a span that has one
// inside it is left unfinished. That goes for keyed spans too, which otherwise pass as they are.
#pragma once

#include "pipeline/rules/pairs.h"

// Zeroed but for its pairs, which are finished, it is ready.
struct holder {
    struct pairs *pairs;

    // The rest is private.
    VEC(struct holder_track) tracks;
    struct map open; // by key and track: one more than the index of the last begin
    VEC(struct held_begin) held;
    size_t first_free, flushed;
};

void holder_take(struct holder *holder, const struct event *event, struct batch *out);
// Adds some of the begins that never ended, or nothing if there are no more.
void holder_flush(struct holder *holder, struct batch *out);
void holder_deinit(struct holder *holder);
