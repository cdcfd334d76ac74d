// top.h: where the time went, by span name. Its percentiles are exact. It streams, unless the trace
// has context switches, by which it then splits each name's time.
#pragma once

#include "base/grid.h"
#include "pipeline/pipeline.h"

// The selection's names pick the rows, and hide no span from another's self time (timings.h).
//
// If there are samples or allocations, their functions take the place of a table with no spans. For
// people, the first few also follow a table that has some.
bool report_top(struct pipeline *pipeline, struct grid *out, struct error *err);
