// text_line.h: the parts of a line of babeltrace2's text.
#pragma once

#include "reports/print.h"

// What a line's time depends on, of the lines before it.
struct line_clock {
    int64_t wall_offset; // from the trace's times to those since 1970
    bool has_previous;
    int64_t previous;
};

// Zeroed but for its catalog and options, it is ready. It changes neither.
struct line_writer {
    const struct catalog *catalog;
    const struct print_options *options;
    struct line_clock clock;

    // "12:00:00." changes seldom, so it is kept as text.
    int64_t second;
    size_t time_of_day_size;
    char time_of_day[sizeof "-2147483648-12-31 23:59:59."];
};

// Whether all that there is to say of the event is in its fields, and its time is since 1970.
static inline bool line_is_raw(const struct catalog *catalog, const struct event *event) {
    uint32_t source = catalog->classes.at[event->class].source;
    return source && !catalog->sources.at[source].registry;
}

// Moves the clock on as the event's line would.
static inline void line_pass_over(struct line_writer *w, const struct event *event) {
    bool is_raw = (w->options->clock_cycles || event->flags & EVENT_TIMELESS) &&
                  line_is_raw(w->catalog, event);
    if (unlikely(event->flags & EVENT_TIMELESS) && (is_raw || event_is_sum(event)))
        return;
    w->clock.has_previous = true;
    w->clock.previous = is_raw ? (int64_t)event->key : event->ts;
}

// "[12:00:00.000000000] (+0.000001000) "
void line_add_time(struct buffer *out, struct line_writer *w, const struct event *event);
// "[12:00:00.000000000]", for a time that has no event.
void line_add_moment(struct buffer *out, struct line_writer *w, int64_t ts);
// "{ a = 1, b = [ [0] = 2 ] }", of the arguments among `size` bytes of details, but for a header.
void line_add_struct(struct buffer *out, struct line_writer *w, const struct detail *details,
                     size_t size);
// A whole line but for its end.
void line_add_raw_event(struct buffer *out, struct line_writer *w, const struct event *event);
