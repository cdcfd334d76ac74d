// eventheader.h: an event as EventHeader's bytes. docs/eventheader.md lists what they hold.
#pragma once

#include "libweft/session.h"

// perf drops, without a word, what does not fit in 8 KiB with the kernel's own fields.
enum { EVENTHEADER_LIMIT = 8000 };

// No activity has both halves 0.
struct activity {
    uint64_t high, low;
};

struct eventheader_context {
    uint8_t level;
    struct activity activity, related;
    uint64_t dropped; // events that were lost since the last one
};

// Cuts strings and bytes to fit, and gives the size.
size_t weft_eventheader_encode(uint8_t out[EVENTHEADER_LIMIT], const struct event *event,
                               const struct eventheader_context *context);
