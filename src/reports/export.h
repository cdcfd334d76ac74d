// export.h: writes the selected events in a format, and counts all that the format cannot hold.
#pragma once

#include "stages/pipeline.h"

// Leaves `out` for its caller to finish.
bool export_traces(struct pipeline *pipeline, const struct format *format, struct output *out,
                   struct error *err);
