// Numbers and durations as text, against the C library's printf.
#include "base/put.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/buffer.h"
#include "random.h"

// Each gets no more room than it may use.
#define CHECK_PUT(call, ...)                                                                       \
    do {                                                                                           \
        char at[DIGITS_ROOM], wanted[DIGITS_ROOM];                                                 \
        *(call) = '\0';                                                                            \
        snprintf(wanted, sizeof wanted, __VA_ARGS__);                                              \
        CHECK_TEXT(at, wanted);                                                                    \
    } while (0)

static void check_duration(int64_t ns) {
    static const char *const UNITS[] = {"ns", "us", "ms", "s"};
    double value = (double)ns;
    size_t unit = 0;
    for (; fabs(value) >= 999.5 && unit + 1 < COUNT_OF(UNITS); unit++)
        value /= 1000;
    int decimals = unit == 0 || fabs(value) >= 99.95 ? 0 : fabs(value) >= 9.995 ? 1 : 2;
    SCOPED(free_string) char *wanted = format_string("%.*f %s", decimals, value, UNITS[unit]);
    SCOPED(buffer_deinit) struct buffer out = {0};
    buffer_add_duration(&out, ns);
    CHECK_TEXT(buffer_string(&out), wanted);
}

static void check_number(uint64_t value) {
    static struct high_digits last;
    CHECK_PUT(put_uint(at, value), "%" PRIu64, value);
    CHECK_PUT(put_int(at, (int64_t)value), "%" PRId64, (int64_t)value);
    CHECK_PUT(put_int_near(at, (int64_t)value, &last), "%" PRId64, (int64_t)value);
    CHECK_PUT(put_padded(at, value, 12), "%012" PRIu64, value);
    CHECK_PUT(put_nanoseconds(at, value % NS_PER_SECOND), "%09" PRIu64, value % NS_PER_SECOND);
    check_duration((int64_t)value);
}

int main(void) {
    for (uint64_t power = 1, zeros = 0; zeros < 20; power *= 10, zeros++) {
        for (uint64_t near = power - 2; near != power + 2; near++) {
            check_number(near);
            check_number(-near);
        }
    }
    check_number(INT64_MAX);
    check_number(INT64_MIN);
    for (uint64_t four = 0; four < 10000; four++) // every value of both halves of a word
        check_number(four * 10001);
    for (int i = 0; i < 50000; i++)
        check_number(random_from(0, random_below(65)));
    for (int64_t unit = 1; unit <= NS_PER_SECOND; unit *= 10) // all ties in rounding
        for (int64_t half = 995; half < 10010; half += 10)
            check_duration(half * unit);
    return 0;
}
