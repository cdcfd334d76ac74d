// reader.h: reads trace-event JSON as a stream, holding a few pieces of it at a time.
#pragma once

#include "model/stream.h"

struct reader *json_reader_open(const struct read_request *request, struct error *err);
