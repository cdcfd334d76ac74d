// dat.h: trace.dat, which trace-cmd writes, in its versions 6 and 7.
#pragma once

#include "model/stream.h"

extern const struct format TRACE_DAT_FORMAT;
