// crossings.h: does the holder's job while following, when a begin cannot wait for its end.
//
// Begins go on at once, as if they will nest. When an end comes and a span inside it is still open,
// that span is moved to an overflow track (SPAN_MOVES in event.h). Later spans of its kind start
// there, so each kind is moved only once on a track.
//
// A begin or an end that comes after later ones of its track cannot be paired. It gets no partner,
// and the spans that are open there are left unfinished (EDGE_IS_LATE in event.h).
#pragma once

#include "pipeline/rules/pairs.h"

// Zeroed but for its first two members, it is ready.
struct crossings {
    struct catalog *catalog;
    struct pairs *pairs;
    bool has_late_events; // of the raw ones in this batch; a time that a rule gives is not late

    // The rest is private.
    VEC(struct crossed_track) tracks;
    struct map overflow_tracks; // by key and track
    VEC(uint32_t) crowded;
};

// Takes all that the rules have made of one batch, and then has `pairs` forget what it can.
void crossings_take(struct crossings *crossings, const struct batch *made, struct batch *out);
// Comes after the threads have been marked. An open span is kept only if a later stage still has
// it.
void crossings_mark(const struct crossings *crossings, struct marks *marks);
void crossings_forget(struct crossings *crossings, const struct marks *marks);
void crossings_deinit(struct crossings *crossings);
