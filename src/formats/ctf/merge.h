// merge.h: the events of all streams in order of time. A task for each stream decodes a run ahead.
#pragma once

#include "formats/ctf/stream.h"

// A zeroed one has no streams.
struct ctf_merge {
    uint64_t bytes_done; // of all files

    // The rest is private.
    struct diagnostics *diagnostics;
    VEC(struct stream_feed) feeds;
    VEC(struct contender) matches;      // a binary tree from 1; the winner is at 0
    VEC(struct ctf_run *) lent, unused; // the first has the details of the last batch
};

// The streams are the merge's to decode until ctf_merge_deinit.
void ctf_merge_start(struct ctf_merge *merge, struct ctf_stream *streams, size_t count,
                     struct diagnostics *diagnostics);
// Adds nothing at the end.
void ctf_merge_fill(struct ctf_merge *merge, struct batch *out);
void ctf_merge_deinit(struct ctf_merge *merge);
