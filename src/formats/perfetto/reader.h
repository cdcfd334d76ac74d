// reader.h: reads Perfetto's packets as events.
#pragma once

#include "model/stream.h"

struct reader *perfetto_reader_open(const struct read_request *request, struct error *err);
