// lookahead.h: reads the start of a stream at once, so that its reader can be chosen afterwards.
#pragma once

#include "model/stream.h"

enum { LONG_LOOKAHEAD = 1 << 17 }; // a few megabytes

// Gives the whole stream, with no promises for its start. Sets `has_ended` if there were no more
// than about that many events. Owns `from`, even when it fails and gives NULL.
struct reader *lookahead_open(struct reader *from, size_t events, bool *has_ended,
                              struct error *err);
