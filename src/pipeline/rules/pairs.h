// pairs.h: pairs the begins and ends that rules make, where an end names what it closes.
//
// Mostly those nest, and they go on as they are. But `a_begin b_begin a_end` does not, and `b` may
// end later or never. In a trace that has such spans each begin is held until its end, and goes on
// as a complete event; the nesting stage then gives them overflow tracks. That holds for the spans
// before the first overlap too, so until then the caller keeps all events for pairs_redo.
#pragma once

#include "base/map.h"
#include "model/batch.h"

// What must be equal in a begin and its end. It is not 0, and is the `key` of both events.
static inline uint64_t pair_key(const void *rule, uint32_t stem) {
    return hash_word((uintptr_t)rule) + stem;
}

struct paired_track {
    VEC(uint64_t) open;
    uint32_t stream; // of the last begin
};

// A zeroed one is ready.
struct pairs {
    enum {
        PAIRS_NEST,
        PAIRS_OVERLAP, // so all the events until now must go through pairs_redo
        PAIRS_HELD,    // the caller sets this, and then redoes them
    } state;
    uint64_t stray_ends;

    // The rest is private.
    VEC(struct paired_track) tracks;
    struct map open; // when holding, by key and track: one more than the index of the last begin
    VEC(struct held_begin) held;
    size_t first_free, flushed;
};

// Each takes the last event of `out`, and may replace or remove it.
void pairs_begin(struct pairs *pairs, uint64_t key, uint32_t stream, struct batch *out);
void pairs_end(struct pairs *pairs, uint64_t key, struct batch *out);
// Does the work of either for an event that nests and needs no memory, or else gives false. Begins
// and ends come in no order that a CPU could predict, so it has no branch on which this is.
static inline bool pairs_try_nesting(struct pairs *pairs, uint32_t track_id, uint64_t key,
                                     bool is_end, uint32_t stream) {
    if (pairs->state != PAIRS_NEST || track_id >= pairs->tracks.count)
        return false;
    struct paired_track *track = &pairs->tracks.at[track_id];
    size_t place = track->open.count - is_end;
    uint64_t if_end = -(uint64_t)is_end;
    if (place >= track->open.capacity || (track->open.at[place] ^ key) & if_end)
        return false;
    track->open.at[place] = key;
    track->open.count = place + !is_end;
    track->stream = stream ^ ((stream ^ track->stream) & if_end);
    return true;
}

// The stream has lost events before `ts`. Spans that it began may have ended there, and a later end
// may be another's, so they are left unfinished.
void pairs_gap(struct pairs *pairs, uint32_t stream, int64_t ts, struct batch *out);
// Adds what becomes of any event that went out before the begins were held.
void pairs_redo(struct pairs *pairs, const struct event *event, struct batch *out);
// Adds some of the begins that never ended, or nothing if there are no more.
void pairs_flush(struct pairs *pairs, struct batch *out);
void pairs_deinit(struct pairs *pairs);
