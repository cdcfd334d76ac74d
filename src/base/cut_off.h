// cut_off.h: a live input may end at any byte, with nothing wrong in the trace.
#pragma once

#include "base/transport.h"

// Whether it ends since following stops, or for a reason that has been said. So half a record at
// its end is no damage.
static inline bool input_is_cut_off(const struct input *in) {
    return input_is_live(in) &&
           (transport_of(in)->following->is_stopping || transport_is_lost(transport_of(in)));
}
