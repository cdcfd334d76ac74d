// merge.h: the events of all streams in order of time.
//
// A task for each stream decodes a run ahead of the merge, and one more merges a batch ahead of the
// reader. Batches end at the same events for any number of jobs, and bring their diagnostics along.
#pragma once

#include "formats/ctf/stream.h"

struct ctf_merge;

// The streams are the merge's to decode until it is closed.
struct ctf_merge *ctf_merge_open(struct ctf_stream *streams, size_t count,
                                 struct diagnostics *diagnostics);
// For streams that are followed. It starts with none, and one that is starved counts as ended
// until the merge is woken. All is done on the caller's thread.
struct ctf_merge *ctf_merge_open_live(struct diagnostics *diagnostics);
void ctf_merge_add(struct ctf_merge *merge, struct ctf_stream *stream);
// Tries those again that have no next event, and gives whether any has one now.
bool ctf_merge_wake(struct ctf_merge *merge);

// Adds nothing at the end. Gives how many bytes of the files have been read.
uint64_t ctf_merge_next(struct ctf_merge *merge, struct batch *out);
void ctf_merge_close(struct ctf_merge *merge);
