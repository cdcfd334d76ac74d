// relatives.h: the spans above or below one, by nesting on its track or by cause.
#pragma once

#include "store/store.h"

struct relation {
    const char *name; // of its table function
    bool goes_down, by_cause;
};

// Up to one with no name.
extern const struct relation RELATIONS[];

// Ancestors come from the root down, and descendants level by level. `children` is an index that
// the caller keeps for this relation, zeroed at first.
bool list_relatives(struct store *store, const struct relation *relation, struct index *children,
                    uint32_t span, row_vec *out, struct error *err);
