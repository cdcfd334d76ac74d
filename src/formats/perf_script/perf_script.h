// perf_script.h: the text that `perf script` prints. Only read.
#pragma once

#include "model/stream.h"

extern const struct format PERF_SCRIPT_FORMAT;
