// pprof.h: the profiles of Google's pprof, which are protobuf in gzip. Only written.
#pragma once

#include "model/stream.h"

extern const struct format PPROF_FORMAT;
