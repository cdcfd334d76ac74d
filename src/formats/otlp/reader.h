// reader.h: reads OTLP. A file's spans come once all of it is read, since any may be a parent.
#pragma once

#include "model/stream.h"

struct reader *otlp_protobuf_reader_open(const struct read_request *request, struct error *err);
struct reader *otlp_json_reader_open(const struct read_request *request, struct error *err);
