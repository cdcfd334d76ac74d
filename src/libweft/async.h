// async.h: the async spans that are open, by id.
//
// TRACE_ASYNC_END is given only an id, on any thread, yet its event repeats the begin's name. The
// table takes no lock. It is a series of ever larger hash tables, mapped as they are needed, in
// each of which an id has one bucket. A slot does not change while anyone holds it, and is free
// again once its span has ended and the last holder has let go.
#pragma once

#include <stdatomic.h>

#include "libweft/site.h"

enum { ASYNC_TIERS = 7 };

// Zeroed, it is empty.
struct async_table {
    _Atomic(char *) tiers[ASYNC_TIERS];
};

// What a span's end, or its restatement, needs of its begin.
struct span_start {
    struct weft_hierarchy ids;
    uint64_t began;
    const struct site *site;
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

// Ends and holds the newest open span with this id, for choice one of this category.
bool weft_async_end(struct async_table *table, uint64_t id, const char *category,
                    struct async_slot *slot);

// Of the newest open span with this id, or 0 if there is none.
uint64_t weft_async_began(struct async_table *table, uint64_t id);

// Holds the next open span. Start with a zeroed position.
struct async_position {
    size_t tier, index;
};
bool weft_async_next(struct async_table *table, struct async_position *position,
                     struct async_slot *slot);

void weft_async_release(struct async_slot slot);
void weft_async_deinit(struct async_table *table);
