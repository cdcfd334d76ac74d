// lost_events.h: how a conversion keeps the losses that mean that spans may be missing.
#pragma once

#include "base/base.h"
#include "model/diagnostics.h"

// A format that has a place for a count keeps it under this, followed by the diagnostic's name.
#define KEPT_COUNT_PREFIX "weft_"

// Stands for the losses of events that a format cannot keep under their own names.
extern const struct diagnostic EARLIER_LOSSES;

// What every format keeps by name, up to a NULL.
extern const struct diagnostic *const KEPT_EVERYWHERE[];

// The count to write for `kept`. `has_name_for` tells what else the format keeps, and may be NULL.
uint64_t count_to_keep(const struct diagnostics *all, const struct diagnostic *kept,
                       bool (*has_name_for)(const struct diagnostic *));

// The one of KEPT_EVERYWHERE that has this key, or NULL.
const struct diagnostic *kept_under(struct text key);
