// fit.h: leaves out, and counts, what a format cannot hold.
//
// It also takes away the ends of spans that never ended, unless more follows on their track. Other
// tools would show those spans as finished. For a format with HOLDS_NO_TIMES it only counts, since
// a profile passes over the rest by itself.
#pragma once

#include "model/stream.h"

// Takes events in nested form, and a format's features. Owns `from`.
struct reader *fit_open(struct reader *from, struct catalog *catalog, unsigned features);
