// fxt.h: the Fuchsia trace format, with what weft's recordings add to it.
#pragma once

#include "model/stream.h"

extern const struct format FXT_FORMAT;
