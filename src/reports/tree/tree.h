// tree.h: the execution tree. Each span stands under the one that caused it, on whatever thread,
// with its logs and instants among its children in order of time.
#pragma once

#include "store/store.h"

// With `id`, shows only the spans that have it or have it as their parent or root, with all that is
// below them and the way down to them.
bool report_tree(struct store *store, const struct trace_id *id, struct output *out,
                 struct error *err);
