// bits.h: fields of a 64-bit word, numbered as specifications number them.
#pragma once

#include <stdint.h>

struct bits {
    unsigned low, high; // inclusive
};

static inline uint64_t bits_max(struct bits field) {
    return UINT64_MAX >> (63 - field.high + field.low);
}

static inline uint64_t bits_get(struct bits field, uint64_t word) {
    return word >> field.low & bits_max(field);
}

// The caller has made sure that `value` fits.
static inline uint64_t bits_put(struct bits field, uint64_t value) {
    return value << field.low;
}
