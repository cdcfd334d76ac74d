// async.h: the async spans that are open, by id.
//
// TRACE_ASYNC_END is given only an id, on any thread, yet its event repeats the begin's name. The
// scoped spans that do not nest on their threads are here too, so that a ring restates them.
#pragma once

#include "libweft/site.h"
#include "libweft/slots.h"

// Zeroed, it is empty.
struct async_table {
    struct slots slots;
};

// What a span's end, or its restatement, needs of its begin.
struct span_start {
    struct weft_hierarchy ids;
    uint64_t began;
    const struct site *site;
    uint64_t strand; // of a scoped span: those of one strand nest. 0 for an async span.
};

// A held slot. Give each to weft_async_open or weft_async_release.
struct async_slot {
    _Atomic uint64_t *state;
    struct span_start *span;
    char *name; // NAME_SIZE bytes, for a site with no name
};

// Holds a free slot, to be filled in and then opened. Fails if there is no room.
bool weft_async_claim(struct async_table *table, uint64_t id, struct async_slot *slot);
void weft_async_open(struct async_slot slot);

// Ends and holds the newest open async span with this id, for choice one of this category.
bool weft_async_end(struct async_table *table, uint64_t id, const char *category,
                    struct async_slot *slot);

// The same for a scoped span, whose slot the caller has kept since it opened it.
void weft_async_end_scoped(struct async_slot slot);

// Of the newest open span with this id, or 0 if there is none.
uint64_t weft_async_began(struct async_table *table, uint64_t id);

// Holds the next open span. Start with a zeroed position.
struct async_position {
    struct slot_position at;
};
bool weft_async_next(struct async_table *table, struct async_position *position,
                     struct async_slot *slot);

void weft_async_release(struct async_slot slot);
void weft_async_deinit(struct async_table *table);
