// text_line.h: the parts of a line of babeltrace2's text.
#pragma once

#include "reports/print.h"

// Zeroed but for its options, it is ready.
struct line_clock {
    const struct print_options *options;
    int64_t wall_offset; // from the trace's times to those since 1970
    bool has_previous;
    int64_t previous;
    // The time of day changes only once a second, and is slow to work out.
    int64_t second;
    char time_of_day[sizeof "-2147483648-12-31 23:59:59"];
};

// "[12:00:00.000000000] (+0.000001000) "
void line_add_time(struct buffer *out, struct line_clock *clock, int64_t ts);
// "{ a = 1, b = [ [0] = 2 ] }", of the arguments among `size` bytes of details.
void line_add_struct(struct buffer *out, const struct catalog *catalog,
                     const struct detail *details, size_t size);
