// flows.h: turns flow events, each bound to a span already, into flows between spans.
#pragma once

#include "base/sorter.h"
#include "model/diagnostics.h"
#include "model/event.h"
#include "store/table.h"

// The steps of one flow are on many tracks, so they are joined only when all are known. A zeroed
// list is empty.
struct flow_steps {
    struct sorter sorter;
};

#define ANY_PROCESS UINT32_MAX

struct flow_anchor {
    int64_t span_start;
    uint32_t span, process; // the span is 0 if it was filtered out
    // Flow events count from 1, as they are loaded. It is 0 for a step that is a span's own, or has
    // waited for its span.
    uint32_t event;
    uint32_t order; // of the steps of one time: where its event came, before any filter
};

void flow_steps_add(struct flow_steps *steps, const struct event *flow, struct flow_anchor anchor);
bool flow_steps_join(struct flow_steps *steps, struct table *links, struct diagnostics *diagnostics,
                     struct error *err);
void flow_steps_deinit(struct flow_steps *steps);
