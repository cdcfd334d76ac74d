// packed_events.h: events in few bytes, for a tape or a history. The form is private to one run of
// the program.
#pragma once

#include "model/batch.h"

enum { PACKED_SLACK = sizeof(uint64_t) }; // bytes that may be touched beyond the packed ones

// With the slack.
size_t packed_batch_room(const struct batch *batch);
// The batch's `details` are those of its events, in their order. Gives the end of the packed bytes.
char *pack_batch(char *at, const struct batch *batch);
// Into an empty batch.
void unpack_batch(const char *packed, struct batch *out);
