// markers.h: makes spans, instants and counters of atrace's markers (model/atrace.h), and a log of
// any other text that is written in their place.
#pragma once

#include "pipeline/rules/spans.h"

// Finds the marker's process, which takes the source's registry, and keeps it in the event. A
// counter is made at once. False if that was all.
bool markers_place(struct spans *spans, const struct plan *plan, struct event *raw,
                   struct batch *out);
// Takes the events that have been placed, in order of time.
void markers_make(struct spans *spans, const struct plan *plan, const struct event *raw,
                  struct batch *out);
