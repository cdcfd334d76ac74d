// cut_off.h: an input that was live may end at any byte, with nothing wrong in the trace.
#pragma once

#include "base/transport.h"

// Whether it ends since following stops, or for a reason that has been said. So half a record at
// its end is no damage.
static inline bool input_is_cut_off(const struct input *in) {
    if (!input_is_live(in))
        return in->is_cut_off;
    return transport_of(in)->following->is_stopping || transport_is_lost(transport_of(in));
}

// Whether that is since its port or its connection went away.
static inline bool input_has_lost_link(const struct input *in) {
    return input_is_live(in) ? transport_is_lost(transport_of(in)) : in->is_part && in->is_cut_off;
}

// Whether its sender went on while nobody listened, so that it may start at any byte too.
static inline bool input_is_of_link(const struct input *in) {
    return input_is_live(in) ? transport_is_link(transport_of(in)) : in->is_part;
}
