// unmodelled.h: names for what the format has and weft does not, so that it can be counted.
#pragma once

#include "model/diagnostics.h"

const struct diagnostic *json_unmodelled_phase(char phase);
// Of a member beside traceEvents; NULL unless it is one that holds events.
const struct diagnostic *json_unmodelled_member(struct text name);
