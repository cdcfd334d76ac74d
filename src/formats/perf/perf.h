// perf.h: perf.data, which Linux's `perf record` writes. weft only reads it.
#pragma once

#include "model/stream.h"

extern const struct format PERF_FORMAT;
