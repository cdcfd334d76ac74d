#include "analysis/histogram.h"

#include "base/quantile.h"

static uint64_t *steps_of(struct histogram *h, size_t octave) {
    uint64_t **steps = vec_slot(&h->octaves, octave);
    if (unlikely(!*steps))
        *steps = allocate_zeroed(HISTOGRAM_STEPS * sizeof **steps);
    return *steps;
}

// Octave 0 has the values below HISTOGRAM_STEPS, and each further one the next power of two.
static void count_in_step(struct histogram *h, uint64_t value) {
    size_t octave = value < HISTOGRAM_STEPS ? 0 : 64 - HISTOGRAM_STEP_BITS - __builtin_clzll(value);
    steps_of(h, octave)[(octave ? value >> (octave - 1) : value) % HISTOGRAM_STEPS]++;
}

static int64_t middle_of(size_t octave, uint64_t step) {
    uint64_t width = octave ? UINT64_C(1) << (octave - 1) : 1;
    return (int64_t)((octave ? HISTOGRAM_STEPS + step : step) * width + width / 2);
}

static void stop_being_exact(struct histogram *h) {
    vec_each (value, &h->exact)
        count_in_step(h, *value);
    vec_deinit(&h->exact);
}

void histogram_add(struct histogram *h, int64_t value) {
    if (unlikely(++h->count <= HISTOGRAM_EXACT)) {
        *vec_add(&h->exact) = value;
        return;
    }
    if (unlikely(h->exact.count))
        stop_being_exact(h);
    count_in_step(h, value);
}

void histogram_add_all(struct histogram *h, const struct histogram *other) {
    vec_each (value, &other->exact)
        histogram_add(h, *value);
    if (other->count <= HISTOGRAM_EXACT)
        return;
    stop_being_exact(h);
    h->count += other->count;
    for (size_t octave = 0; octave < other->octaves.count; octave++)
        for (size_t step = 0; other->octaves.at[octave] && step < HISTOGRAM_STEPS; step++)
            steps_of(h, octave)[step] += other->octaves.at[octave][step];
}

static int64_t value_at(const struct histogram *h, uint64_t rank) {
    for (size_t octave = 0;; octave++) {
        const uint64_t *steps = h->octaves.at[octave];
        for (size_t step = 0; steps && step < HISTOGRAM_STEPS; rank -= steps[step++])
            if (rank < steps[step])
                return middle_of(octave, step);
    }
}

// It lies between two values, as an exact one does.
int64_t histogram_percentile(struct histogram *h, double percent) {
    if (h->count <= HISTOGRAM_EXACT)
        return rounded_quantile_of(h->exact.at, h->count, percent);
    double position = percent * (double)(h->count - 1) / 100;
    uint64_t rank = MIN((uint64_t)position, h->count - 1);
    int64_t around[] = {value_at(h, rank), value_at(h, MIN(rank + 1, h->count - 1))};
    return rounded_quantile_of(around, COUNT_OF(around), 100 * (position - (double)rank));
}

void histogram_deinit(struct histogram *h) {
    vec_each (steps, &h->octaves)
        free(*steps);
    vec_deinit(&h->octaves);
    vec_deinit(&h->exact);
    h->count = 0;
}
