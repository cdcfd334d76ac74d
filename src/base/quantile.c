#include "base/quantile.h"

#include "base/map.h"

static void swap(int64_t *a, int64_t *b) {
    int64_t was_a = *a;
    *a = *b;
    *b = was_a;
}

// Moves the values that are at most `limit` to the front, with no branch to mispredict.
static size_t partition(int64_t *values, size_t count, int64_t limit) {
    size_t front = 0;
    for (size_t i = 0; i < count; i++) {
        swap(&values[front], &values[i]);
        front += values[front] <= limit;
    }
    return front;
}

// Quickselect. It leaves nothing smaller after the value of that rank.
int64_t select_rank(int64_t *values, size_t count, size_t rank) {
    for (uint64_t round = 1;; round++) {
        assert(rank < count);
        int64_t pivot = values[hash_word(round) % count];
        size_t not_above = partition(values, count, pivot);
        if (rank >= not_above) {
            values += not_above;
            count -= not_above;
            rank -= not_above;
            continue;
        }
        count = pivot == INT64_MIN ? 0 : partition(values, not_above, pivot - 1);
        if (rank >= count)
            return pivot;
    }
}

struct quantile quantile_of(int64_t *values, size_t count, double percent) {
    double position = percent * (double)(count - 1) / 100;
    size_t rank = (size_t)position;
    int64_t below = select_rank(values, count, rank);
    int64_t above = rank + 1 < count ? INT64_MAX : below;
    for (size_t i = rank + 1; i < count; i++)
        above = MIN(above, values[i]);
    return (struct quantile){below, above, position - (double)rank};
}

int64_t rounded_quantile_of(int64_t *values, size_t count, double percent) {
    struct quantile q = quantile_of(values, count, percent);
    return add_clamped(q.below,
                       round_clamped((double)subtract_clamped(q.above, q.below) * q.fraction));
}
