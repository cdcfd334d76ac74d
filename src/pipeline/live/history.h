// history.h: the newest of the events that are followed, in a bounded amount of memory.
//
// They are packed in blocks, and the oldest block is let go when there are too many. A block starts
// with the earlier events that still hold: the begins of open spans, each counter's value and each
// CPU's switch. So the blocks from any one on are a trace. While following, only the counters
// that were set last are carried on.
//
// A complete event is mostly written when it ends, after those inside it. So late events are kept
// as they came, and an excerpt that has any is ordered and nested anew.
#pragma once

#include "model/stream.h"
#include "model/sweep.h"
#include "pipeline/live/amendments.h"

typedef VEC(struct history_block *) history_blocks;

// Set `limit`, and zero the rest.
struct history {
    uint64_t limit;          // in bytes
    uint64_t events;         // ever added
    struct time_range range; // of those, if there are any

    // The rest is private.
    history_blocks blocks;
    uint64_t size; // of those
    struct batch tail;
    struct amendments amendments;
    VEC(uint64_t) last_times; // by track, and counted from the earliest that there can be
    uint64_t last_irregular;  // the number of the last event that was late or complete, from 1
    struct history_cut {
        uint64_t events; // that came before it
        int64_t newest;  // of those
        size_t carried;  // how many of them are repeated after it
        size_t carried_size;
    } tail_cut;
};

// Takes events in nested form, with LATE_STAYS (nest.h).
void history_add(struct history *history, struct catalog *catalog, const struct batch *batch);
// Where what it still has begins.
struct history_cut history_start(const struct history *history);
// For a keeper.
void history_mark(const struct history *history, struct marks *marks);
void history_deinit(struct history *history);

// A history from one of its blocks on, as it was at one moment. Any one thread may use it, whatever
// becomes of the history.
struct excerpt {
    struct history_cut start;

    // The rest is private.
    history_blocks blocks;
    amendment_list amendments;
    int64_t newest;
    bool is_irregular;
};

// It goes back as far as `from`, or until it has `most` bytes of unpacked events.
void excerpt_init(struct excerpt *excerpt, const struct history *history, int64_t from,
                  uint64_t most);
// In nested form, with STILL_OPEN ends for open spans. The excerpt outlives the reader, and the
// catalog is a copy of the history's.
struct reader *excerpt_play(const struct excerpt *excerpt, struct catalog *catalog);
void excerpt_deinit(struct excerpt *excerpt);
