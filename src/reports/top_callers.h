// top_callers.h: a function's weight by its direct callers.
#pragma once

#include "analysis/call_tree.h"
#include "base/grid.h"

// Of the function with that name, or if there is none, of those that match it as a glob. A caller
// counts once in a stack, and no function is its own. `by` is as in top_functions.h.
bool report_callers(const struct call_tree *tree, const char *function, const char *by,
                    struct grid *out, struct error *err);
