// pairs.h: pairs the begins and ends that rules make, where an end names what it closes.
//
// Mostly those nest, and they go on as they are. But `a_begin b_begin a_end` does not, and `b` may
// end later or never. In a trace that has such spans each begin is held until its end, and goes on
// as a complete event; the nesting stage then gives them overflow tracks. That holds for the spans
// before the first overlap too, so until then the caller keeps all events for pairs_redo.
#pragma once

#include "base/map.h"
#include "model/gaps.h"

// What must be equal in a begin and its end. It is not 0, and is the `key` of both events.
static inline uint64_t pair_key(const void *rule, uint32_t stem) {
    return (hash_word((uintptr_t)rule) + stem) << 1;
}

// For a function's call. Its end also ends the calls inside it, which a longjmp has left.
enum { FRAME_BIT = 1 };
static inline uint64_t frame_key(uint64_t key, uint64_t address) {
    return (key + (address << 1)) | FRAME_BIT;
}

struct paired_track {
    VEC(uint64_t) open;      // when holding, only the frames
    uint32_t stream, source; // of the last begin or end
    bool has_several_streams;
    bool is_of_one_cpu;
};

// Events are missing from `since` to `until`.
struct gap {
    uint32_t stream, source; // the first is 0 if the source has none
    bool is_of_cpu;          // so any thread may have had events in it
    int64_t since, until;
};

// Zeroed but for its catalog, it is ready.
struct pairs {
    const struct catalog *catalog;
    enum {
        PAIRS_NEST,
        PAIRS_OVERLAP, // so all the events until now must go through pairs_redo
        PAIRS_HELD,    // from pairs_start_holding on, after which the caller redoes them
    } state;
    uint64_t stray_ends;

    // The rest is private.
    VEC(struct paired_track) tracks;
    struct map open; // when holding, by key and track: one more than the index of the last begin
    VEC(struct held_begin) held;
    size_t first_free, flushed;
    struct map keyed;    // by key and scope: the source, and how many are open
    VEC(bool) has_spans; // by stream
};

// Each takes the last event of `out`, and may replace or remove it.
void pairs_begin(struct pairs *pairs, uint64_t key, const struct event *raw, struct batch *out);
void pairs_end(struct pairs *pairs, uint64_t key, const struct event *raw, struct batch *out);
// Does the work of either for an event that nests and needs no memory, or else gives false. Begins
// and ends come in no order that a CPU could predict, so it has no branch on which this is.
static inline bool pairs_try_nesting(struct pairs *pairs, uint32_t track_id, uint64_t key,
                                     bool is_end, uint32_t stream) {
    if (pairs->state != PAIRS_NEST || track_id >= pairs->tracks.count)
        return false;
    struct paired_track *track = &pairs->tracks.at[track_id];
    size_t place = track->open.count - is_end;
    uint64_t if_end = -(uint64_t)is_end;
    if (place >= track->open.capacity || track->stream != stream ||
        (track->open.at[place] ^ key) & if_end)
        return false;
    track->open.at[place] = key;
    track->open.count = place + !is_end;
    return true;
}

// It may err towards true when the track's spans are many.
bool pairs_is_open(const struct pairs *pairs, uint32_t track, uint64_t key);
// For a begin or an end with EVENT_KEYED. The nesting stage pairs those, but a gap must end them.
void pairs_count_keyed(struct pairs *pairs, const struct event *raw, const struct event *made);
// Spans may have ended in the gap, and a later end may be another's, so they are left unfinished.
void pairs_gap(struct pairs *pairs, struct gap gap, struct batch *out);
void pairs_start_holding(struct pairs *pairs);
// Adds what becomes of any event that went out before the begins were held.
void pairs_redo(struct pairs *pairs, const struct event *event, struct batch *out);
// Adds some of the begins that never ended, or nothing if there are no more.
void pairs_flush(struct pairs *pairs, struct batch *out);
void pairs_deinit(struct pairs *pairs);
