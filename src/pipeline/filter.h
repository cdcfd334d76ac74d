// filter.h: keeps the events that a selection takes, in nested form (nest.h).
//
// A span goes or stays as a whole, by its begin's name and thread. Logs go with the name of the
// span that was current. A flow event goes with the span that it binds to, whatever its own time,
// and one that binds to the next span comes just before that. The flow steps of a dropped span go
// on with EVENT_SPANLESS, on no track, so that their neighbours are not joined in their place.
// Flow steps may wait with their spans, so FIELD_FLOW_ORDER keeps the order in which they came.
// A heap starts the range with what was live then, as changes with HEAP_CARRIED_OVER.
#pragma once

#include "model/selection.h"
#include "model/stream.h"

struct filter_options {
    const struct selection *selection;
    const struct time_window *window; // is resolved before the first event comes
    // Cuts at the bounds, and does not keep whole the spans that cross them. Begins and ends then
    // no longer pair, but no event is held back, so events that were in order stay so.
    // There are no spanless flow events either, and heaps carry nothing over.
    bool cuts_spans;
    bool ignores_names;
    bool keeps_open_states; // of the threads that wait as the range starts; see sched_filter.h
};

// A log's span may be on another track, and is then known only if all events are in order of time.
static inline bool filter_needs_time_order(const struct filter_options *options) {
    return selection_has_names(options->selection) && !options->ignores_names;
}

static inline bool filter_keeps_open_states(const struct filter_options *options) {
    return options->keeps_open_states && options->selection->from.kind != BOUND_NONE &&
           !filter_needs_time_order(options);
}

// Owns `from`.
struct reader *filter_open(struct reader *from, struct catalog *catalog,
                           const struct filter_options *options);
