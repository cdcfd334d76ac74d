// kernel.h: whether a trace is of the kernel that is running, whose symbols are at hand.
#pragma once

#include "model/catalog.h"

// By its build id, or if that is empty, by what the trace says of where it was recorded.
bool is_running_kernel(struct text build_id, const struct catalog *catalog);
// By its boot id, or else by its host's name and its kernel's release.
bool is_of_this_machine(const struct catalog *catalog, const struct source *source);
