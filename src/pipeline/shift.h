// shift.h: moves a trace that starts before 0 to later times, for formats that have no such times.
//
// That takes the earliest time before the first event is written. So one stage watches the events
// as they are read, and only if they may start before 0 does the other keep them on a tape.
#pragma once

#include "model/stream.h"

// Sets `*has_negative_times` on meeting one. Owns `from`.
struct reader *shift_watch_open(struct reader *from, bool *has_negative_times);
// Comes after the order stage, which gives no event before it has read the earliest. Owns `from`.
struct reader *shift_open(struct reader *from, struct catalog *catalog,
                          const bool *has_negative_times);
