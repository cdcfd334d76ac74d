// reader.h: reads perf.data, from a file or a pipe, in order of time.
#pragma once

#include "model/stream.h"

struct reader *perf_reader_open(const struct read_request *request, struct error *err);
