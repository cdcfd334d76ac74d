#include "libweft-heap/sampling.h"

#include <math.h>

uint64_t sampling_interval;
_Atomic uint16_t watch_counters[WATCH_COUNTERS];
THREAD_LOCAL uint64_t bytes_to_sample;
static THREAD_LOCAL uint64_t random_state;

// Rounded up, so that the chance of a gap within n bytes is that of the exponential distribution.
static void draw_gap(void) {
    random_state += UINT64_C(0x9e3779b97f4a7c15);
    double uniform = (double)((scatter(random_state) >> 11) + 1) * 0x1p-53;
    bytes_to_sample = (uint64_t)(-log(uniform) * (double)sampling_interval) + 1;
}

bool sampling_picks(size_t size) {
    if (!sampling_interval)
        return true;
    if (!bytes_to_sample) {
        GUARD(LOCK_NONE);
        random_state = weft_random();
        draw_gap();
        if (sampling_skips(size))
            return false;
    }
    draw_gap();
    return true;
}

void sampling_restart(void) {
    bytes_to_sample = 0;
}

// Dividing by the chance of being picked makes every sum right on average.
heap_amount sampling_weigh(size_t size) {
    double chance = -expm1(-(double)size / (double)sampling_interval);
    return (heap_amount){llround((1 << HEAP_COUNT_SHIFT) / chance), llround((double)size / chance)};
}
