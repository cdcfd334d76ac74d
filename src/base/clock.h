// clock.h: the time now.
#pragma once

#include <time.h>

#include "base/base.h"

#define NS_PER_MS INT64_C(1000000)

static inline int64_t time_on(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

static inline int64_t steady_time(void) {
    return time_on(CLOCK_MONOTONIC);
}
