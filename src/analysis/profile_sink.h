// profile_sink.h: the writer of a format that holds only a profile, which is known at the end.
#pragma once

#include "analysis/profile.h"
#include "model/stream.h"

// `write` is given a finished profile that is not empty. With an empty one, finishing fails.
struct sink *profile_sink_open(struct output *out, struct catalog *catalog, bool holds_labels,
                               void (*write)(const struct profile *profile, struct output *out));
