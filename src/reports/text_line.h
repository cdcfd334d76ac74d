// text_line.h: the parts of a line of babeltrace2's text.
#pragma once

#include "reports/print.h"

// Zeroed but for its catalog and options, it is ready.
struct line_writer {
    const struct catalog *catalog;
    const struct print_options *options;
    int64_t wall_offset; // from the trace's times to those since 1970

    bool has_previous;
    int64_t previous;
    // What changes seldom is kept as text: "12:00:00.", "name = " by field, and "name: " by class.
    int64_t second;
    struct buffer time_of_day;
    VEC(struct buffer) field_texts, class_texts;
};

// Whether all that there is to say of the event is in its fields, and its time is since 1970.
static inline bool line_is_raw(const struct catalog *catalog, const struct event *event) {
    uint32_t source = catalog->classes.at[event->class].source;
    return source && !catalog->sources.at[source].registry;
}

// "[12:00:00.000000000] (+0.000001000) "
void line_add_time(struct buffer *out, struct line_writer *w, const struct event *event);
// "{ a = 1, b = [ [0] = 2 ] }", of the arguments among `size` bytes of details, but for a header.
void line_add_struct(struct buffer *out, struct line_writer *w, const struct detail *details,
                     size_t size);
// A whole line but for its end.
void line_add_raw_event(struct buffer *out, struct line_writer *w, const struct event *event);
void line_writer_deinit(struct line_writer *w);
