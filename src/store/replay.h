// replay.h: gives a store's spans, samples and heap changes again, as events in nested form.
//
// They have no ids and no arguments. Begins and instants come in the order in which they were
// loaded, and so do samples, and so do heap changes; but each of the three follows the one before.
// A span that never ended has its end with the one around it, or at the next begin beside it.
#pragma once

#include "store/store.h"

// The store outlives the reader.
struct reader *replay_open(const struct store *store);
// The same, but a begin, an instant, a sample or a heap change can tell its set of arguments.
struct reader *replay_open_with_arg_sets(const struct store *store);

// 0 if it has none.
static inline uint32_t replayed_arg_set(const struct event *event) {
    event_each_arg (set, event)
        return set->data->natural;
    return 0;
}
