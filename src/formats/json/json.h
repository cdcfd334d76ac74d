// json.h: Chrome's trace-event JSON.
#pragma once

#include "model/stream.h"

extern const struct format JSON_FORMAT;
