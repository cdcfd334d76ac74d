// top_follow.h: `weft top --follow`, on a screen or as a table for each period.
#pragma once

#include "cli/reading.h"
#include "reports/live_top.h"

// The reading is open. The last table goes to the grid in either case.
bool follow_top(struct reading *reading, struct live_top_options options, struct grid *grid);
