// happens_before.h: finds, in a store of all the traces, what ties their clocks together.
#pragma once

#include "pipeline/clocks/clock_sync.h"

// Takes the events on the clocks as recorded, before they are ordered. It closes `events`, and
// leaves the catalog as it was but for new strings.
bool fit_clocks_to_events(struct clock_sync *clock_sync, struct reader *events,
                          struct catalog *catalog, struct error *err);
