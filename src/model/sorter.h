// sorter.h: puts any number of events in order of time, in bounded memory.
//
// Events of equal time stay in the order in which they were added. They are sorted in runs, which
// go to a spool and are merged on the way out. A zeroed sorter is empty.
#pragma once

#include "base/spool.h"
#include "model/stream.h"

struct sorter {
    struct buffer records; // of the run in hand: each event, and then its details
    VEC(struct sort_key) keys;
    struct spool spool;
    VEC(struct sorted_run) runs;
    VEC(struct sort_key) heap; // each run's next event
    size_t next_key;           // if there is only the run in hand
    bool is_sorted;
};

// Copies the event and its details.
void sorter_add(struct sorter *sorter, const struct event *event);
// Ends the adding, and goes to the first event. It may be called again, for another pass.
void sorter_rewind(struct sorter *sorter);
// Adds events to the empty batch, or none at the end. Those of one time come in one batch, up to
// SORTER_MAX_TIES of them.
bool sorter_next(struct sorter *sorter, struct batch *out, struct error *err);
// Empties it for more adding, and keeps what memory it can.
void sorter_clear(struct sorter *sorter);
void sorter_deinit(struct sorter *sorter);

// A stage that gives the events in order of time. Owns `from`.
struct reader *sorted_open(struct reader *from);

enum { SORTER_MAX_TIES = 1 << 16 };
