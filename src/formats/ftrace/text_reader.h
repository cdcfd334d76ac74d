// text_reader.h: reads ftrace's text as kernel events (model/kernel_events.h).
#pragma once

#include "model/stream.h"

struct reader *text_reader_open(const struct read_request *request, struct error *err);
