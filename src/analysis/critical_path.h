// critical_path.h: what a span was waiting for at each moment, as pieces that tile its duration.
//
// The walk goes back from the span's end. While its thread runs or waits for a CPU, the piece is
// its own. While it is blocked, and another thread ends that, the piece is that thread's own path
// up to the wakeup. A wait that an interrupt or nothing known ends stays with the thread that
// waited. Where a span has no thread with states, the path follows the child span that finished
// last.
#pragma once

#include "store/threads.h"

struct path_piece {
    int64_t ts, dur;
    uint32_t thread, span; // the innermost there and then
    // These are rows of the table of states, or 0.
    uint32_t state;  // of the thread
    uint32_t next;   // which says who woke the thread, or on which CPU it ran
    uint32_t waiter; // the wait that led the path away from the span's own threads
};

// Use each from one thread at a time.
struct path_finder {
    struct store *store;
    struct thread_index threads;
    VEC(struct path_piece) pieces; // of the last path, in order of time
    size_t max_pieces;             // may be set, so that a longer path is an error

    // The rest is private.
    struct scratch causes;
    struct index children; // built when first needed
    VEC(struct path_walk) walks;
    VEC(struct path_piece) stretches; // from the last to the first, and not yet cut by span
    VEC(bool) is_walked;              // by thread
};

bool path_finder_init(struct path_finder *finder, struct store *store, struct error *err);
// An unfinished span has no pieces.
bool path_find(struct path_finder *finder, uint32_t span, struct error *err);
void path_finder_deinit(struct path_finder *finder);

static inline enum thread_state piece_state(const struct store *store,
                                            const struct path_piece *piece) {
    return piece->state ? thread_state_get(store, THREAD_STATE_STATE, piece->state) : STATE_UNKNOWN;
}
