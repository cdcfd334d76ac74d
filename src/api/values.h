// values.h: an event's details as the lists of <weft/read.h>, which need no catalog to be walked.
#pragma once

#include <weft/read.h>

#include "base/arena.h"
#include "model/catalog.h"
#include "model/event.h"

// The arguments among `size` bytes of details. All that the list refers to is in the arena, or is a
// string of the catalog.
const struct weft_value *list_values(struct arena *arena, const struct catalog *catalog,
                                     const struct detail *details, size_t size);
