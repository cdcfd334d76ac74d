// json_stops.h: finds all the places where a string can stop being plain text, a vector at a time.
#pragma once

#include "base/base.h"

enum { STOP_BLOCK = 64 }; // bytes of text for each word of marks

struct stop_marker {
    const char *name;
    bool (*is_supported)(void);
    // Sets a bit for each quote, backslash and control byte of `blocks` whole blocks. The marks are
    // little-endian, so that they can be loaded from any byte.
    void (*mark)(const char *text, size_t blocks, uint64_t *marks);
};

// The fastest first, up to one with no name. The last runs anywhere.
extern const struct stop_marker STOP_MARKERS[];

const struct stop_marker *fastest_stop_marker(void);
