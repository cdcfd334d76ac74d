// soundness.h: whether a file that libweft wrote is as good as a conversion of it.
//
// Other readers take chunks in file order, and then sort events by time. That gives what weft sees
// unless a chunk is doubled or torn, events are missing, or a thread has a stale name in a later
// place. Only the heads of records are looked at, and no event is decoded.
#pragma once

#include "model/diagnostics.h"

// Whether it is a file that libweft wrote or is writing, and not a conversion.
bool is_libwefts_recording(int fd);
// True for a finished growing file with none of those faults, no function spans, which have yet to
// be named, and no great share of filler. Then it adds the file's losses to `losses`.
bool recording_is_sound(int fd, struct diagnostics *losses);
