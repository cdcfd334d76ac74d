// random.h: seeded values of the shapes that the core's containers treat differently.
#pragma once

#include "check.h"

static uint64_t seed = 1;

static inline uint64_t random_word(void) {
    return random_next(&seed);
}

static inline size_t random_below(size_t limit) {
    return random_word() % limit;
}

// One of 2^bits values from `base` on, wrapping at the end of the range.
static inline int64_t random_from(int64_t base, unsigned bits) {
    return (int64_t)((uint64_t)base + (bits ? random_word() >> (64 - bits) : 0));
}

static inline void random_fill(void *bytes, size_t size) {
    for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
        uint64_t word = random_word();
        memcpy((char *)bytes + at, &word, size - at < sizeof word ? size - at : sizeof word);
    }
}
