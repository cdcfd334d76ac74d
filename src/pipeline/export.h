// export.h: writes the selected events in a format, and counts all that the format cannot hold.
#pragma once

#include "pipeline/pipeline.h"

// Opens the file or the folder that the format takes. With no format, it is a file.
bool export_open(struct output *out, const struct format *format, const char *path,
                 struct error *err);
// Leaves `out` for its caller to finish. Tables have `source_id` in every row, unless it is NULL.
bool export_traces(struct pipeline *pipeline, const struct format *format, const char *source_id,
                   struct output *out, struct error *err);
// The same for events in nested form, and a format that has a writer. Owns `from`.
bool export_events(struct reader *from, struct catalog *catalog, const struct format *format,
                   struct output *out, struct error *err);
