// tree.h: the execution tree. Each span stands under the one that caused it, on whatever thread,
// with its logs and instants among its children in order of time.
#pragma once

#include "base/output.h"
#include "reports/tree/walk.h"

// `width` is a terminal's. With 0, nothing is cut, and each span has all its ids.
bool report_tree(struct store *store, struct tree_part part, size_t width, struct output *out,
                 struct error *err);
