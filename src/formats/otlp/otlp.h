// otlp.h: OpenTelemetry's protocol, in its two encodings.
#pragma once

#include "model/stream.h"

extern const struct format OTLP_FORMAT, OTLP_JSON_FORMAT;
