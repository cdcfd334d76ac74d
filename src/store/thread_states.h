// thread_states.h: the state machine that turns what happens to a thread into rows of its states.
//
//              LEAVES (preempted)
//          ┌───────────────────────┐
//          │                       ▼
//      running ◄────── RUNS ─── runnable
//          │                       ▲
//          └─────► blocked ────────┘
//          LEAVES           WAKES
//
// A transition that does not fit the thread's state shows that others are missing, and leaves that
// row unfinished. So does a gap in the events of any CPU, for a thread that was not running.
#pragma once

#include "base/sorter.h"
#include "store/store.h"

struct transition {
    enum transition_kind {
        RUNS,
        LEAVES,
        VANISHES, // it is no longer on the CPU, and when it left is not known
        WAKES,
        IS_STOPPED, // by another thread; subtype: its state from now on
        HAS_REASON,
        HAS_STACK,   // with which it is about to leave
        TIME_PASSES, // of no thread: the states are known up to here
        HOLDS_PLACE, // of no thread: it only decides ties
    } kind : 8;
    uint8_t subtype; // of its event, unless its kind has another
    bool is_past_range;
    uint32_t thread, source;
    union {
        uint32_t track, waker, reason, stack;
    };
    int32_t cpu;
};

typedef VEC(struct scheduling_gap {
    uint32_t source;
    int64_t start, end;
}) gap_list;

// Takes all the sorter's transitions, whose keys are their times. It reorders the gaps.
void fill_thread_states(struct table *table, struct sorter *transitions, gap_list *gaps);
