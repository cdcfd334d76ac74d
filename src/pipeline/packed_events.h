// packed_events.h: events in few bytes, for a tape. The form is private to one run of the program.
#pragma once

#include "model/batch.h"

// The batch's details are those of its events, in their order. Their addresses are not looked at.
size_t packed_size_at_most(const struct batch *batch);
// Gives the end of what it has written.
char *pack_batch(char *to, const struct batch *batch);
// Fills an empty batch. It may read a word past the end of the packed bytes.
void unpack_batch(const char *from, struct batch *out);
