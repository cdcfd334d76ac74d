// pairs.h: pairs the begins and ends that rules make, where an end names what it closes.
//
// Mostly those nest, and they go on as they come. But `a_begin b_begin a_end` does not, and `b` may
// end later or never. A trace that has such spans is read again, with each begin held until its end
// and sent on as a complete event; the nesting stage then gives them overflow tracks.
#pragma once

#include "base/map.h"
#include "model/batch.h"

// What must be equal in a begin and its end.
struct pair_key {
    const void *rule;
    uint32_t stem;
};

// Zeroed but for `holds_begins`, it is ready.
struct pairs {
    bool holds_begins;
    bool found_overlap; // so the trace must be read again, with the above
    uint64_t stray_ends;
    VEC(struct paired_track) tracks;
    struct map open; // when holding, by key and track: one more than the index of the last begin
    VEC(struct held_begin) held;
    size_t first_free, flushed;
};

// Each takes the last event of `out`, and may replace or remove it.
void pairs_begin(struct pairs *pairs, struct pair_key key, uint32_t stream, struct batch *out);
void pairs_end(struct pairs *pairs, struct pair_key key, struct batch *out);
// The stream has lost events before `ts`. Spans that it began may have ended there, and a later end
// may be another's, so they are left unfinished.
void pairs_gap(struct pairs *pairs, uint32_t stream, int64_t ts, struct batch *out);
// Adds some of the begins that never ended, or nothing if there are no more.
void pairs_flush(struct pairs *pairs, struct batch *out);
void pairs_deinit(struct pairs *pairs);
