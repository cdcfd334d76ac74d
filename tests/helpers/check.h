// check.h: assertions and seeded random numbers for the tests that are written in C.
#pragma once

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK_FAILED(format, ...)                                                                  \
    (fprintf(stderr, "%s:%d: " format "\n", __FILE__, __LINE__, __VA_ARGS__), abort())

#define CHECK(condition) ((condition) ? (void)0 : CHECK_FAILED("false: %s", #condition))

#define CHECK_EQUAL(got, wanted)                                                                   \
    do {                                                                                           \
        int64_t got_ = (int64_t)(got), wanted_ = (int64_t)(wanted);                                \
        if (got_ != wanted_)                                                                       \
            CHECK_FAILED("%s is %" PRId64 ", wanted %" PRId64, #got, got_, wanted_);               \
    } while (0)

#define CHECK_TEXT(got, wanted)                                                                    \
    do {                                                                                           \
        const char *got_ = (got), *wanted_ = (wanted);                                             \
        if (strcmp(got_, wanted_) != 0)                                                            \
            CHECK_FAILED("%s is \"%s\", wanted \"%s\"", #got, got_, wanted_);                      \
    } while (0)

// SplitMix64.
static inline uint64_t random_next(uint64_t *state) {
    uint64_t z = *state += UINT64_C(0x9e3779b97f4a7c15);
    z = (z ^ z >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    z = (z ^ z >> 27) * UINT64_C(0x94d049bb133111eb);
    return z ^ z >> 31;
}
