// sorted_events.h: events in a sorter, with their times as their keys.
#pragma once

#include "base/sorter.h"
#include "model/stream.h"

enum { MAX_TIES = 1 << 16 };

// Copies the event and its details.
static inline void sort_event(struct sorter *sorter, const struct event *event) {
    char *room = sorter_add(sorter, event->ts, EVENT_REST_SIZE + event->details_size);
    memcpy(room, event_rest(event), EVENT_REST_SIZE);
    if (event->details_size)
        memcpy(room + EVENT_REST_SIZE, event->details, event->details_size);
}

// Sorts all of another reader's events.
bool sort_all_events(struct sorter *sorter, struct reader *from, struct error *err);

// Gives the sorter's events from the first, which a worker merges ahead. Those of one time come in
// one batch, up to MAX_TIES of them. The sorter is the reader's until that is closed.
struct reader *sorted_events_open(struct sorter *sorter);

// A stage that gives the events in order of time, and does nothing else. Owns `from`.
struct reader *sorting_open(struct reader *from);
