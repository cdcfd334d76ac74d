// Times on the command line, against arithmetic in 128 bits.
#include "model/selection.h"

#include "random.h"

static const struct unit {
    const char *name;
    int64_t ns;
} UNITS[] = {{"ns", 1},         {"us", 1000},       {"µs", 1000},         {"ms", 1000000},
             {"s", 1000000000}, {"m", 60000000000}, {"min", 60000000000}, {"h", 3600000000000}};

static void test_random_decimal(struct unit unit) {
    int decimals = 1 + (int)random_below(15);
    uint64_t scale = 1;
    for (int i = 0; i < decimals; i++)
        scale *= 10;
    uint64_t whole = random_word() >> random_below(64), fraction = random_word() % scale;
    int64_t of_fraction = 0, wanted; // by long multiplication, from the last digit
    for (uint64_t rest = fraction, digits = scale; digits > 1; rest /= 10, digits /= 10)
        of_fraction = ((int64_t)(rest % 10) * unit.ns + of_fraction) / 10;
    bool fits = !__builtin_mul_overflow(whole, unit.ns, &wanted) &&
                !__builtin_add_overflow(wanted, of_fraction, &wanted);
    SCOPED(free_string)
    char *text = format_string("%" PRIu64 ".%0*" PRIu64 "%s", whole, decimals, fraction, unit.name);
    int64_t ns = 0;
    CHECK_EQUAL(parse_duration(text, &ns), fits);
    if (fits)
        CHECK_EQUAL(ns, wanted);
}

static void check_bound(const char *text, int kind, int64_t ns) {
    struct time_bound bound;
    CHECK(parse_time_bound(text, &bound));
    CHECK_EQUAL(bound.kind, kind);
    CHECK_EQUAL(bound.ns, ns);
}

static void test_refusals(void) {
    static const char *const WRONG[] = {
        "",    "s",   ".",    ".s",  "1.5",  "1x", "1sec", "1e3",  "1..5s",
        "1s1", " 1s", "1,5s", "--1", "+-1s", "+",  "nan",  "0x10", "9223372036854775808",
    };
    struct time_bound bound;
    for (size_t i = 0; i < COUNT_OF(WRONG); i++)
        if (parse_time_bound(WRONG[i], &bound))
            CHECK_FAILED("\"%s\" was taken for a time", WRONG[i]);
}

int main(void) {
    for (size_t i = 0; i < 20000; i++)
        test_random_decimal(UNITS[i % COUNT_OF(UNITS)]);
    check_bound("0", BOUND_ABSOLUTE, 0);
    check_bound("9223372036.854775807s", BOUND_ABSOLUTE, INT64_MAX);
    check_bound("+.5ms", BOUND_AFTER_START, 500000);
    check_bound("-2 s", BOUND_BEFORE_END, 2000000000);
    test_refusals();
    return 0;
}
