// perfetto.h: Perfetto's protobuf traces.
#pragma once

#include "model/stream.h"

extern const struct format PERFETTO_FORMAT;

// Adds a file that describes messages to those of a read_request, with the padding that they need.
bool perfetto_add_descriptor_set(struct buffer *sets, const char *path, struct error *err);

// Writes packets for a file of another format, which says for itself what the trace lacks.
struct sink *perfetto_embedded_writer_open(struct output *out, struct catalog *catalog);
// Has either writer write what has been lost so far, which it otherwise does at its end.
void perfetto_write_losses(struct sink *sink);
