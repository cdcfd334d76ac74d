// clock.h: ticks of a counter as nanoseconds.
#pragma once

#include "base/base.h"

// floor(ticks * 10^9 / rate), exactly. False if that does not fit. The rate is not 0.
bool ticks_to_ns(uint64_t ticks, uint64_t rate, int64_t *ns);
