// ledger.h: what each stack has allocated and freed: now, at the peak, and in dumps over time.
//
// An exact peak needs one order of all changes, so they are made one at a time. A new peak costs
// one store: a stack puts its totals aside only when it first changes after it, as in DHAT.
#pragma once

#include "libweft-heap/part.h"

// A zeroed one is ready.
struct ledger {
    uint64_t live, peak; // bytes
    uint64_t changed_at, dumped_at, next_dump;
    struct heap_stack *changed; // a list of those that have since the last dump
    size_t changed_count;
};

enum change { CHANGE_ALLOCATED, CHANGE_FREED };

void ledger_enter(struct ledger *ledger, struct part *part, struct heap_stack *stack,
                  enum change change, heap_amount amount, uint64_t now);
