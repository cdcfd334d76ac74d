// follow.h: reads one CTF trace as it grows, and never waits (waiting.h).
//
// Its only part is a live input, or else a folder whose files it watches itself. A stream goes on
// from one connection to the next, and from one file to the next that has its id.
#pragma once

#include "model/stream.h"

struct reader *ctf_follow_open(const struct read_request *request, struct error *err);
