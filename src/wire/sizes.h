// sizes.h: sizes that users give: WEFT_RING, which `weft record` checks too, and those of structs.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { SMALLEST_RING_SIZE = 16 << 10 };
#define RING_SIZE_ADVICE "a size of 16K or more, such as 16M"

// Takes a number of bytes, or of KiB, MiB or GiB if K, M or G follows.
static inline bool parse_size(const char *text, uint64_t *size) {
    static const char units[] = "KkMmGg";
    char *rest;
    *size = strtoull(text, &rest, 10);
    const char *unit = *rest ? strchr(units, *rest) : NULL;
    unsigned shift = unit ? 10 * ((unsigned)(unit - units) / 2 + 1) : 0;
    if (rest[unit != NULL] || *text < '0' || *text > '9' || *size > (uint64_t)PTRDIFF_MAX >> shift)
        return false;
    *size <<= shift;
    return true;
}

static inline bool parse_ring_size(const char *text, uint64_t *size) {
    return parse_size(text, size) && *size >= SMALLEST_RING_SIZE;
}

// Copies a struct whose first member is its size, from a program built with any release's header.
// Fails if the program has set a member that this release does not know.
static inline bool copy_sized(void *to, size_t known_size, const void *from) {
    size_t size = *(const size_t *)from;
    for (size_t i = known_size; i < size; i++)
        if (((const char *)from)[i] != 0)
            return false;
    memset(to, 0, known_size);
    memcpy(to, from, size < known_size ? size : known_size);
    return size >= sizeof size;
}
