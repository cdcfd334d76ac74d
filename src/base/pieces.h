// pieces.h: work that is cut into pieces in order, done on any thread, and taken back in order.
//
// A piece is a struct of the caller's, which starts out zeroed and is used again and again, so it
// can keep buffers and caches. It belongs to one thread at a time. How many pieces there are, and
// how far the cutting is ahead, depends on the number of jobs. So results must depend on neither.
#pragma once

#include "base/vec.h"

struct piece_steps {
    size_t size; // of a piece
    // On the owner's thread. Gives the piece its next input; false if there is no more.
    bool (*cut)(void *owner, void *piece);
    // On any thread. Touches only the piece, and what no thread changes.
    void (*work)(void *piece);
    void (*deinit)(void *piece);
};

// Zeroed but for its first two members, it is ready.
struct pieces {
    const struct piece_steps *steps;
    void *owner;

    // The rest is private.
    VEC(struct piece_task *) queue; // from the oldest; the last may have nothing to do
    size_t busy;
    bool has_ended;
};

// The next piece with its work done, or NULL after the last. It is the caller's until the next
// call.
void *pieces_next(struct pieces *pieces);
void pieces_deinit(struct pieces *pieces);
