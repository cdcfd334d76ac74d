// Percentiles against a sorted copy.
#include "base/quantile.h"

#include "random.h"

enum { MAX_COUNT = 1000 };

static int ascending(const void *a, const void *b) {
    return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

static void test(size_t count, int64_t base, unsigned bits) {
    int64_t values[MAX_COUNT], sorted[MAX_COUNT];
    for (size_t i = 0; i < count; i++)
        values[i] = sorted[i] = random_from(base, bits);
    qsort(sorted, count, sizeof *sorted, ascending);
    // Sixteenths are exact in binary, so the reference needs no rounding.
    for (size_t sixteenths = 0; sixteenths <= 16; sixteenths++) {
        size_t rank = sixteenths * (count - 1) / 16, rest = sixteenths * (count - 1) % 16;
        struct quantile q = quantile_of(values, count, 100.0 * (double)sixteenths / 16);
        CHECK_EQUAL(q.below, sorted[rank]);
        CHECK(q.fraction == (double)rest / 16);
        if (rest)
            CHECK_EQUAL(q.above, sorted[rank + 1]);
    }
    qsort(values, count, sizeof *values, ascending);
    CHECK(memcmp(values, sorted, count * sizeof *values) == 0);
}

int main(void) {
    static const unsigned BITS[] = {0, 1, 3, 10, 64};
    for (size_t count = 1; count <= MAX_COUNT; count += 1 + count / 8)
        for (size_t i = 0; i < COUNT_OF(BITS); i++) {
            test(count, -2, BITS[i]);
            test(count, INT64_MIN, BITS[i]);
            test(count, INT64_MAX, BITS[i]);
        }
    return 0;
}
