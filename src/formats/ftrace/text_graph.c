#include "formats/ftrace/text_graph.h"

enum { MOST_DEPTH = 1 << 10 };    // the kernel follows 50 calls
enum { MOST_ROUNDING_NS = 2000 }; // of two lines' times
#define NO_START INT64_MIN

// A duration counts from before the entry's time was taken, so it may reach past later lines. But
// if the lines' own times go back, a later trace follows in the same file.
void graph_clock_pass(struct graph_clock *clock, struct event *event) {
    int64_t stated = event->ts;
    if (event->flags & EVENT_TIMELESS || (stated >= clock->last_stated && stated < clock->now))
        event->ts = clock->now;
    clock->last_stated = stated;
    event->flags &= ~EVENT_TIMELESS;
    clock->now = event->ts;
}

void graph_clock_enter(struct graph_clock *clock, struct event *entry, uint64_t depth) {
    graph_clock_pass(clock, entry);
    if (depth >= MOST_DEPTH)
        return;
    while (clock->starts.count < depth)
        *vec_add(&clock->starts) = NO_START;
    clock->starts.count = depth;
    *vec_add(&clock->starts) = entry->ts;
}

void graph_clock_leave(struct graph_clock *clock, struct event *exit, uint64_t depth,
                       int64_t duration) {
    int64_t start = depth < clock->starts.count ? clock->starts.at[depth] : NO_START;
    clock->starts.count = MIN(clock->starts.count, depth);
    int64_t end = add_clamped(start, duration);
    // A duration may leave out the time that the thread slept.
    if (start != NO_START && duration >= 0 && end >= exit->ts - MOST_ROUNDING_NS) {
        clock->now = MAX(end, clock->now);
        exit->flags |= EVENT_TIMELESS;
    }
    graph_clock_pass(clock, exit);
}
