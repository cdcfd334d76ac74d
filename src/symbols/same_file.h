// same_file.h: whether the file at a mapping's path is the one that was mapped, for a trace that
// has no build id to tell.
#pragma once

#include "model/catalog.h"

// With a `source` of 0, it must hold for all of them.
bool is_the_mapped_file(const struct catalog *catalog, const struct mapping *mapping,
                        uint32_t source);
