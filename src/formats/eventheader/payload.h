// payload.h: runs a layout's operations over the values of an event.
#pragma once

#include "formats/eventheader/layout.h"

struct payload_reader {
    struct cursor in;
    bool is_big_endian;
    uint64_t event; // a number that no other has, for `last_event`
    size_t cost;
    struct batch *out;
    struct buffer *text; // scratch
};

// Adds the values to the last event of `out`. Gives the cause if they are damaged, or else NULL.
const char *payload_read(struct payload_reader *reader, struct event_layout *layout);
