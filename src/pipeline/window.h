// window.h: the stage that resolves bounds which count from the trace's start or end, if the reader
// could not. It sees every event before the filter may judge the first. What is followed ends, for
// this purpose, where it first catches up.
#pragma once

#include "model/stream.h"

// With `is_ordered_later` it only withdraws the input's promises, so that the order stage holds the
// events back. Otherwise it keeps them on a tape. Owns `from`.
struct reader *window_open(struct reader *from, const struct catalog *catalog,
                           struct time_window *window, bool is_ordered_later);
