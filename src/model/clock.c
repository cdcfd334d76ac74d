#include "model/clock.h"

// floor(part * 10^9 / rate), for part < rate, on CPUs with no 128-bit integers too.
static uint64_t fraction_to_ns(uint64_t part, uint64_t rate) {
    if (part <= UINT64_MAX / NS_PER_SECOND)
        return part * NS_PER_SECOND / rate;
    // Long multiplication, a bit of 10^9 at a time, with the remainder kept below the rate.
    uint64_t quotient = 0, remainder = 0;
    for (uint64_t bit = UINT64_C(1) << 29; bit; bit >>= 1) {
        bool carry = remainder >= rate - remainder;
        remainder = carry ? remainder - (rate - remainder) : remainder * 2;
        quotient = quotient * 2 + carry;
        if (NS_PER_SECOND & bit) {
            carry = remainder >= rate - part;
            remainder = carry ? remainder - (rate - part) : remainder + part;
            quotient += carry;
        }
    }
    return quotient;
}

bool ticks_to_ns(uint64_t ticks, uint64_t rate, int64_t *ns) {
    return !__builtin_mul_overflow(ticks / rate, NS_PER_SECOND, ns) &&
           !__builtin_add_overflow(*ns, fraction_to_ns(ticks % rate, rate), ns);
}
