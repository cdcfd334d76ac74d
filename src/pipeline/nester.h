// nester.h: the state of the stage that nests (nest.h), for its two files.
#pragma once

#include "pipeline/async_tracks.h"
#include "pipeline/nest.h"
#include "pipeline/open_keys.h"

struct open_span {
    int64_t start;
    int64_t limit; // the end of the innermost complete event at or around it
    uint32_t class, thread;
    uint32_t early_end; // counts from 1 in `early_ends`
    // How far out the innermost span is that waits for an end: 0 if this one does. It may be beyond
    // the outermost.
    uint32_t to_waiting;
    bool is_complete;
};

struct nest_track {
    int64_t last_ts;
    int64_t last_edge_ts; // of a begin or an end
    VEC(struct open_span) open;
    bool is_used;
    bool is_irregular;     // it has had a span that ends without an event
    bool is_after_instant; // which was at `instant_ts`
    int64_t instant_ts;
    uint32_t next_overflow; // in the ring of the overflow tracks of one track
};

struct nester {
    struct reader reader;
    struct reader *from;
    struct catalog *catalog;
    enum lateness lateness;
    struct batch in;
    bool has_ended;
    VEC(struct nest_track) tracks;
    int64_t last_ts;

    struct open_keys keys;
    struct async_tracks async_tracks;
    // Ends by name that wait for those of the spans inside, which come at the same time.
    struct batch early_ends;
    size_t waiting_ends;
    // A cut of async spans takes effect at the next event of each key. They count from 1.
    uint64_t async_cuts;
    struct map last_async_cuts; // by scope, and by process or 0
    size_t closed_tracks;
    size_t uncounted; // events since the open spans were counted
    size_t checked_threads;
    bool has_joined_threads;
};

// nest.c

// Ends the track's innermost span, which unless it is complete is unfinished at `now`.
void nester_add_end(struct nester *n, uint32_t id, int64_t now, struct batch *out);
void nester_place_keyed_end(struct nester *n, struct event *end, struct batch *out);

// nest_bounds.c

// Leaves unfinished all that a source has open.
void nester_end_async_spans(struct nester *n, uint32_t source, int64_t now, struct batch *out);
// Comes after each batch. If too many spans are open, it adds ends for the oldest.
void nester_bound_open_spans(struct nester *n, struct batch *out);
struct keeper nester_keeper(struct nester *n);
