// lookahead.h: reads the start of a stream at once, so that its reader can be chosen afterwards.
#pragma once

#include "model/stream.h"

// Gives the whole stream, with no promises for its start. Sets `has_ended` if there was no more
// than a few megabytes. Owns `from`, even when it fails and gives NULL.
struct reader *lookahead_open(struct reader *from, bool *has_ended, struct error *err);
