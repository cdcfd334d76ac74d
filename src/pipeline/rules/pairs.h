// pairs.h: pairs the begins and ends that rules make, where an end names what it closes.
//
// Mostly those nest, and they go on as they are. But `a_begin b_begin a_end` does not, and `b` may
// end later or never. So the caller keeps all events, and at the end `needs_holder` tells whether
// they must go through holder.h. While following, they all go through crossings.h.
#pragma once

#include "base/map.h"
#include "model/gaps.h"
#include "model/sweep.h"

// What must be equal in a begin and its end. It is not 0, and is the `key` of both events.
static inline uint64_t pair_key(const void *rule, uint32_t stem) {
    return (hash_word((uintptr_t)rule) + stem) << 1;
}

// For a function's call. Its end also ends the calls inside it, which a longjmp has left.
enum { FRAME_BIT = 1 };
static inline uint64_t frame_key(uint64_t key, uint64_t address) {
    return (key + (address << 1)) | FRAME_BIT;
}

// The keys of the cuts that a gap makes.
enum { CUT_AT_GAP_START = 2, CUT_AT_GAP_END = 4 };

struct paired_track {
    VEC(uint64_t) open; // until the first overlap
    // Of the gaps that were found only after its spans had gone on in another stream.
    VEC(int64_t) gap_starts;
    uint32_t cuts;
    uint32_t stream, source; // of the last begin or end
    bool has_several_streams;
    int32_t cpu; // if it is of one
    bool is_of_one_cpu;
    bool is_scope; // of keys
};

// Events are missing from `since` to `until`.
struct gap {
    uint32_t stream, source; // the first is 0 if the source has none
    bool is_of_cpu;          // so any thread may have had events in it
    int64_t since, until;
    // If there is no stream.
    int32_t cpu;
    uint32_t machine;
};

// Zeroed but for its catalog, it is ready.
struct pairs {
    const struct catalog *catalog;
    bool needs_holder;
    uint64_t stray_ends;
    VEC(struct paired_track) tracks;

    // The rest is private.
    bool has_overlap;
    bool has_past;      // to forget
    struct map counts;  // of the spans that are open after that, by key, track and `cuts`
    struct map keyed;   // by key and scope: the source, and how many are open
    struct map sources; // by track and source: it has had spans of that
    VEC(struct paired_stream {
        uint32_t source; // 0 until it has spans
        bool is_of_cpu;
    })
    streams;
    VEC(struct gap) late_gaps; // that cut nothing before the end
};

// Each takes the last event of `out`.
void pairs_begin(struct pairs *pairs, uint64_t key, const struct event *raw, struct batch *out);
void pairs_end(struct pairs *pairs, uint64_t key, const struct event *raw, struct batch *out);
// Does the work of either for an event that nests and needs no memory, or else gives false. Begins
// and ends come in no order that a CPU could predict, so it has no branch on which this is.
static inline bool pairs_try_nesting(struct pairs *pairs, uint32_t track_id, uint64_t key,
                                     bool is_end, uint32_t stream) {
    if (pairs->has_overlap || track_id >= pairs->tracks.count)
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
static inline uint32_t pairs_keyed_depth(const struct pairs *pairs, uint64_t key, uint32_t scope) {
    return (uint32_t)map_get(&pairs->keyed, key, scope);
}
// For a begin or an end with EVENT_KEYED. The nesting stage pairs those, but a gap must end them.
void pairs_count_keyed(struct pairs *pairs, const struct event *raw, const struct event *made);
// Spans may have ended in the gap, and a later end may be another's, so they are left unfinished.
void pairs_gap(struct pairs *pairs, struct gap gap, struct batch *out);
// For a stream whose last event is followed by a loss.
void pairs_last_gap(struct pairs *pairs, uint32_t stream, int64_t since);
// While following. The caller has left the track's spans unfinished.
void pairs_forget_track(struct pairs *pairs, uint32_t track);
// While following: lets go of what only the holder needs, and leaves the keyed spans unfinished if
// too many are open.
void pairs_forget_past(struct pairs *pairs, int64_t now, struct batch *out);
// Comes after the last event, and sorts the starts of gaps.
void pairs_finish(struct pairs *pairs);
void pairs_forget(struct pairs *pairs, const struct marks *marks);
void pairs_deinit(struct pairs *pairs);

static inline void pairs_mark_stray(struct pairs *pairs, struct event *end) {
    end->kind = EVENT_STRAY_END;
    pairs->stray_ends++;
}

static inline struct event *add_unfinished_end(struct batch *out, uint32_t track, uint64_t key,
                                               int64_t ts) {
    struct event *end = batch_start(out, EVENT_END, ts);
    end->flags = EVENT_UNFINISHED;
    end->track = track;
    end->key = key;
    return end;
}
