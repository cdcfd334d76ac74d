// writer.h: writes OTLP, as one request that a collector takes as it is.
#pragma once

#include "model/stream.h"

struct sink *otlp_protobuf_writer_open(struct output *out, struct catalog *catalog);
struct sink *otlp_json_writer_open(struct output *out, struct catalog *catalog);
