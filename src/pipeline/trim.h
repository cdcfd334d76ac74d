// trim.h: leaves out, and counts, what a format cannot hold.
//
// It also takes away the ends of spans that never ended, unless more follows on their track. Other
// tools would show those spans as finished. For a profile or for tables it only counts, since
// they pass over the rest by themselves.
#pragma once

#include "model/stream.h"

// Takes events in nested form, and a format's features. Owns `from`.
struct reader *trim_open(struct reader *from, struct catalog *catalog, unsigned features);
