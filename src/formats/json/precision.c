#include "formats/json/precision.h"

#include <math.h>

static const int64_t UNITS[US_DECIMALS + 1] = {1000, 100, 10, 1}; // by the number of decimals

void json_precision_refine(struct json_precision *precision, int64_t ts, int64_t dur) {
    while (ts % UNITS[precision->decimals] || dur % UNITS[precision->decimals])
        precision->decimals++;
}

void json_precision_join(struct json_precision *precision, struct json_precision other) {
    precision->decimals = MAX(precision->decimals, other.decimals);
    precision->latest = MAX(precision->latest, other.latest);
}

// Decimals mostly come from a double, which has only quarters of a microsecond since 1970.
uint16_t json_rounding(struct json_precision precision) {
    double latest_us = precision.decimals ? (double)precision.latest / NS_PER_US : 0;
    double step_us = nextafter(latest_us, INFINITY) - latest_us;
    return UNITS[precision.decimals] + (int64_t)(step_us * NS_PER_US);
}
