// fitted.h: the tree for a terminal. No line is wider than that: names and threads are cut, and
// logs are wrapped.
#pragma once

#include "base/output.h"
#include "reports/tree/walk.h"

bool show_fitted(struct tree_walk *walk, size_t width, struct output *out, struct error *err);
