// filtered_replay.h: what store/replay.h gives of a whole trace, less what a selection's times and
// threads leave out.
#pragma once

#include "store/store.h"

// The store and the selection outlive the reader.
struct reader *filtered_replay_open(const struct store *store, const struct selection *selection);
// The same for a replay of the store that is open, which it takes over.
struct reader *filter_replay(struct reader *replay, const struct store *store,
                             const struct selection *selection);
