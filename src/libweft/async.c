#include "libweft/async.h"

#include "libweft/text.h"

static const struct slot_sizes ASYNC_SIZES = {sizeof(struct span_start), NAME_SIZE};

static struct async_slot typed(struct slot slot) {
    return (struct async_slot){slot.state, slot.item, slot.extra};
}

static struct slot untyped(struct async_slot slot) {
    return (struct slot){slot.state, slot.span, slot.name};
}

bool weft_async_claim(struct async_table *table, uint64_t id, struct async_slot *slot) {
    struct slot claimed;
    bool has_room = weft_slots_claim(&table->slots, ASYNC_SIZES, scatter(id), &claimed);
    *slot = has_room ? typed(claimed) : (struct async_slot){0};
    return has_room;
}

void weft_async_open(struct async_slot slot) {
    weft_slot_open(untyped(slot));
}

void weft_async_release(struct async_slot slot) {
    weft_slot_release(untyped(slot));
}

static bool is_better(const struct span_start *a, const struct span_start *b,
                      const char *category) {
    bool a_matches = strcmp(a->site->category, category) == 0;
    bool b_matches = strcmp(b->site->category, category) == 0;
    return a_matches != b_matches ? a_matches : a->began >= b->began;
}

static struct async_slot hold_best(struct async_table *table, uint64_t id, const char *category,
                                   bool may_be_scoped) {
    struct async_slot best = {0};
    struct slot_position position = {0};
    for (struct slot slot;
         weft_slots_find(&table->slots, ASYNC_SIZES, scatter(id), &position, &slot);) {
        struct async_slot found = typed(slot), loser = found;
        if (found.span->ids.current == id && (may_be_scoped || !found.span->strand) &&
            (!best.state || is_better(found.span, best.span, category))) {
            loser = best;
            best = found;
        }
        if (loser.state)
            weft_async_release(loser);
    }
    return best;
}

bool weft_async_end(struct async_table *table, uint64_t id, const char *category,
                    struct async_slot *slot) {
    while ((*slot = hold_best(table, id, category, false)).state) {
        if (weft_slot_close(untyped(*slot)))
            return true;
        weft_async_release(*slot); // another thread ended it first
    }
    return false;
}

void weft_async_end_scoped(struct async_slot slot) {
    weft_slot_hold(untyped(slot));
    weft_slot_close(untyped(slot));
}

uint64_t weft_async_began(struct async_table *table, uint64_t id) {
    struct async_slot slot = hold_best(table, id, "", true);
    if (!slot.state)
        return 0;
    uint64_t began = slot.span->began;
    weft_async_release(slot);
    return began;
}

bool weft_async_next(struct async_table *table, struct async_position *position,
                     struct async_slot *slot) {
    struct slot next;
    if (!weft_slots_next(&table->slots, ASYNC_SIZES, &position->at, &next))
        return false;
    *slot = typed(next);
    return true;
}

void weft_async_deinit(struct async_table *table) {
    weft_slots_deinit(&table->slots, ASYNC_SIZES);
}
