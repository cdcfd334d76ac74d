// sweeper.h: the last stage while following, which has the catalog swept (model/sweep.h) when no
// batch is on its way.
#pragma once

#include "model/stream.h"

// Owns `from`. Events wait on a tape until the window is resolved, so it starts after that.
struct reader *sweeper_open(struct reader *from, struct catalog *catalog,
                            const struct time_window *window);
