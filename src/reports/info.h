// info.h: what a trace is and holds: its sources, time range, threads, counts and losses.
#pragma once

#include "model/stream.h"

bool report_info(struct reader *events, struct catalog *catalog, bool as_json, struct output *out,
                 struct error *err);
