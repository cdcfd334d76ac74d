// json.h: Chrome's trace-event JSON.
#pragma once

#include "model/stream.h"

extern const struct format JSON_FORMAT;
// V8's profile, as `node --cpu-prof` writes it. Only read.
extern const struct format CPUPROFILE_FORMAT;
