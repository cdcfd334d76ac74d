// perfetto.h: Perfetto's protobuf traces.
#pragma once

#include "model/stream.h"

extern const struct format PERFETTO_FORMAT;

// Writes packets for a file of another format, which says for itself what the trace lacks.
struct sink *perfetto_embedded_writer_open(struct output *out, struct catalog *catalog);
// Has either writer write what has been lost so far, which it otherwise does at its end.
void perfetto_write_losses(struct sink *sink);
