#include "libweft-heap/ledger.h"

#include <stdatomic.h>

// Dumps thin out as a run gets long, and as they get large.
static const uint64_t SHORTEST_PERIOD = 10 * MILLISECOND, PERIOD_FOR_AN_ENTRY = 100 * MICROSECOND;
enum { PERIODS_IN_THE_RUN = 50 };

// It is of the moment of the last change, which may be long ago. If there is no room for it, the
// changes only show later.
static COLD void dump(struct ledger *ledger, struct part *part, uint64_t now) {
    uint64_t period = MAX(SHORTEST_PERIOD, (now - part->header->boottime) / PERIODS_IN_THE_RUN);
    ledger->next_dump = now + MAX(period, ledger->changed_count * PERIOD_FOR_AN_ENTRY);
    struct heap_dump *record;
    size_t size = sizeof *record + ledger->changed_count * sizeof *record->entries;
    if (!ledger->changed || !(record = part_start_record(part, HEAP_DUMP, size)))
        return;
    record->time = ledger->dumped_at = ledger->changed_at;
    for (struct heap_dump_entry *entry = record->entries; ledger->changed; entry++) {
        *entry = (struct heap_dump_entry){ledger->changed->number, ledger->changed->totals};
        ledger->changed = (struct heap_stack *)ledger->changed->next_changed;
    }
    ledger->changed_count = 0;
    part_finish_record(part);
}

// The fences keep the stores in an order in which the process may be killed between any two.
void ledger_enter(struct ledger *ledger, struct part *part, struct heap_stack *stack,
                  enum change change, heap_amount amount, uint64_t now) {
    now = MAX(now, MAX(ledger->changed_at + 1, part->header->boottime));
    if (now >= ledger->next_dump)
        dump(ledger, part, now);
    if (stack->changed_at <= ledger->dumped_at) {
        stack->next_changed = (uintptr_t)ledger->changed;
        ledger->changed = stack;
        ledger->changed_count++;
    }
    if (stack->changed_at <= part->header->peak_time)
        stack->at_peak = stack->totals;
    atomic_signal_fence(memory_order_seq_cst);
    stack->changed_at = ledger->changed_at = now;
    atomic_signal_fence(memory_order_seq_cst);
    if (change == CHANGE_FREED) {
        stack->totals.freed += amount;
        ledger->live -= amount[HEAP_BYTES];
        return;
    }
    stack->totals.allocated += amount;
    ledger->live += amount[HEAP_BYTES];
    atomic_signal_fence(memory_order_seq_cst);
    if (ledger->live > ledger->peak) {
        ledger->peak = ledger->live;
        part->header->peak_time = now;
    }
}
