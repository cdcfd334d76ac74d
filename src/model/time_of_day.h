// time_of_day.h: times as people write them and as `print` shows them, and where they lie in a
// trace.
//
// Such a time is in nanoseconds since midnight, or if it has a date, since 1970 by the calendar
// alone. Its zone comes in only when it is placed.
#pragma once

#include "model/selection.h"

// Takes `12:30`, `12:30:05.25`, `2024-03-01`, or a date and a time with a space or a T between
// them. A Z at the end means UTC.
bool parse_time_of_day(const char *text, struct time_bound *bound);

// Gives what to add to the trace's times to have them since 1970; false if it does not know.
bool find_wall_offset(const struct catalog *catalog, struct time_range trace, int64_t *offset);

// The bound's time since 1970, in which `trace` is too. With no date it is on the trace's first
// day, or on its second if that is nearer. So it is with an hour that the clocks repeat.
int64_t place_time_of_day(struct time_bound bound, struct time_range trace);
