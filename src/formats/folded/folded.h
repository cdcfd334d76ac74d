// folded.h: folded stacks, a line of `thread;outermost;...;leaf weight` for each. Only written.
#pragma once

#include "model/stream.h"

extern const struct format FOLDED_FORMAT;
