// amendments.h: puts right in a history what later events have shown to be wrong.
//
// While following, rules cannot go back to what they have made. A span that moves leaves a first
// copy behind (SPAN_MOVES), and only what a thread does next tells why it left its CPU
// (WAKEUP_AMENDS_SWITCH, SWITCH_AMENDS_SWITCH).
#pragma once

#include "base/map.h"
#include "model/batch.h"

typedef VEC(struct amendment {
    uint64_t number;  // of the event that told it
    int64_t ts;       // of the wrong event
    uint64_t subject; // which of those at that time it is
}) amendment_list;

// Zeroed, it is empty.
struct amendments {
    amendment_list list;
    VEC(struct last_switch { // by thread: off a CPU
        int64_t ts;
        uint64_t number;
        uint32_t place; // in its block
        bool lacks_state;
    })
    last_switches;
};

// Takes each event as it is added to the newest block, and clears the flags that only this knows.
// That block is amended in place. `first` is the number with which it started.
void amendments_note(struct amendments *amendments, struct batch *block, uint64_t first,
                     uint64_t number);
// Those that were told by events before that number.
void amendments_forget(struct amendments *amendments, uint64_t number);
void amendments_deinit(struct amendments *amendments);

// For one playing of the events.
struct amender {
    struct map pending;                // how many, by time and subject
    VEC(VEC(bool)) begins_are_dropped; // by track, of its open spans
};

void amender_init(struct amender *amender, const amendment_list *amendments);
void amender_apply(struct amender *amender, struct batch *batch);
void amender_deinit(struct amender *amender);
