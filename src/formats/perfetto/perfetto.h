// perfetto.h: Perfetto's protobuf traces.
#pragma once

#include "model/stream.h"

extern const struct format PERFETTO_FORMAT;
