// An index against a scan of all rows.
#include "store/index.h"

#include "random.h"

enum { MAX_COUNT = 3000 };

static int64_t keys[MAX_COUNT + 1];

static int64_t key_of(const void *context, uint32_t row) {
    return ((const int64_t *)context)[row];
}

static int later_first(const void *context, uint32_t a, uint32_t b) {
    (void)context;
    return COMPARE(b, a);
}

static void check_range(const struct index *index, uint32_t count, int64_t low, int64_t high) {
    struct row_list found = index_find(index, low, high);
    size_t wanted = 0;
    for (uint32_t row = 1; row <= count; row++)
        wanted += low <= keys[row] && keys[row] <= high;
    CHECK_EQUAL(found.end - found.at, wanted);
    for (const uint32_t *row = found.at; row < found.end; row++) {
        CHECK(*row >= 1 && *row <= count && low <= keys[*row] && keys[*row] <= high);
        if (row > found.at && keys[row[-1]] == keys[*row])
            CHECK(index->order.break_tie ? row[-1] > *row : row[-1] < *row);
        else if (row > found.at)
            CHECK(keys[row[-1]] < keys[*row]);
    }
}

static int64_t near_a_key(uint32_t count) {
    return add_clamped(keys[random_below(count + 1)], random_from(-1, 2));
}

static void test(uint32_t count, unsigned bits, bool has_outliers) {
    for (uint32_t row = 1; row <= count; row++)
        keys[row] = random_from(-50, bits);
    if (has_outliers) {
        keys[random_below(count + 1)] = INT64_MIN;
        keys[random_below(count + 1)] = INT64_MAX;
    }
    SCOPED(index_deinit) struct index index = {0};
    struct error err = {0};
    struct index_order order = {key_of, random_below(2) ? later_first : NULL, keys};
    CHECK(index_build(&index, order, count, &err));
    check_range(&index, count, INT64_MIN, INT64_MAX);
    for (int i = 0; i < 20; i++) {
        int64_t key = near_a_key(count);
        check_range(&index, count, key, key);
        check_range(&index, count, key, near_a_key(count));
    }
}

static void test_keys_that_differ_in_their_high_halves(void) {
    enum { COUNT = 100 };
    for (uint32_t row = 1; row <= COUNT; row++)
        keys[row] = (int64_t)row << 32 | row % (COUNT - 1) * 1000;
    SCOPED(index_deinit) struct index index = {0};
    struct error err = {0};
    CHECK(index_build(&index, (struct index_order){key_of, .context = keys}, COUNT, &err));
    for (uint32_t row = 1; row <= COUNT; row++)
        check_range(&index, COUNT, keys[row], keys[row]);
}

int main(void) {
    static const uint32_t COUNTS[] = {0, 1, 2, 3, 100, MAX_COUNT};
    for (size_t i = 0; i < COUNT_OF(COUNTS); i++)
        for (unsigned bits = 0; bits <= 64; bits += 4) {
            test(COUNTS[i], bits, false);
            test(COUNTS[i], bits, true);
        }
    test_keys_that_differ_in_their_high_halves();
    return 0;
}
