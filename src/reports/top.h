// top.h: where the time went, by span name. It streams, and its percentiles are exact.
#pragma once

#include "base/grid.h"
#include "model/selection.h"
#include "model/stream.h"

// The events are not filtered by name: the selection's names apply here (timings.h).
//
// If there are samples or allocations, their functions take the place of a table with no spans. For
// people, the first few also follow a table that has some.
bool report_top(struct reader *events, struct catalog *catalog, const struct selection *selection,
                struct grid *out, struct error *err);
