// scheduling.h: what switches, wakeups and waits mean, for all who follow threads' states.
#pragma once

#include "model/catalog.h"
#include "model/event.h"
#include "model/sampled_event.h"

// Linux reports a wakeup as soon as the thread has said that it will sleep, which may be before the
// switch. The switch then follows at once, or the thread never sleeps.
enum { LONGEST_EARLY_WAKEUP_NS = 1000 * 1000 };

static inline uint32_t scheduling_source(const struct catalog *catalog, const struct event *event) {
    return catalog->tracks.at[event->track].source ?: catalog->threads.at[event->thread].source;
}

// The state in which another thread has put that of the wait, or STATE_UNKNOWN.
static inline enum thread_state state_forced_by(const struct catalog *catalog,
                                                const struct event *wait) {
    struct text name = catalog_text(catalog, catalog->classes.at[wait->class].name);
    return text_is(name, WAIT_AS_SUSPENDED) ? STATE_STOPPED
           : text_is(name, WAIT_AS_DELETED) ? STATE_DEAD
                                            : STATE_UNKNOWN;
}

typedef VEC(uint8_t) sample_kinds; // by class

// Whether it has the stack with which its thread leaves a CPU. `kinds` keeps the answers.
static inline bool sample_is_at_switch(sample_kinds *kinds, const struct catalog *catalog,
                                       const struct event *sample) {
    enum { NOT_JUDGED, AT_SWITCH, AT_OTHER_EVENT };
    uint8_t *kind = vec_slot(kinds, sample->class);
    if (*kind == NOT_JUDGED)
        *kind =
            sampled_event_is_switch(catalog_text(catalog, catalog->classes.at[sample->class].name))
                ? AT_SWITCH
                : AT_OTHER_EVENT;
    return *kind == AT_SWITCH;
}
