// A map against a plain array, as it grows and as its keys are removed.
#include "base/map.h"

#include "random.h"

enum { MAX_SIDE = 64 };

// Keys differ only in the bits from `shift` up.
static void test(size_t side, unsigned shift) {
    SCOPED(map_deinit) struct map map = {0};
    uint64_t values[MAX_SIDE][MAX_SIDE] = {0};
    size_t count = 0;
    for (unsigned round = 0; round < 12; round++) {
        for (size_t a = 0; a < side; a++)
            for (size_t b = 0; b < side; b++)
                CHECK_EQUAL(map_get(&map, (uint64_t)a << shift, (uint64_t)b << shift),
                            values[a][b]);
        for (size_t step = 0; step < side * side; step++) {
            uint64_t a = random_below(side), b = random_below(side);
            uint64_t value = random_below(4) < round % 5 ? 0 : random_word();
            count += (value != 0) - (values[a][b] != 0);
            map_put(&map, a << shift, b << shift, values[a][b] = value);
            CHECK_EQUAL(map.count, count);
        }
    }
}

int main(void) {
    for (size_t side = 1; side <= MAX_SIDE; side += 1 + side / 4)
        for (unsigned shift = 0; shift <= 58; shift += 29)
            test(side, shift);
    return 0;
}
