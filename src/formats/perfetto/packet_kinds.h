// packet_kinds.h: all the fields that a TracePacket can have, whether weft reads them or not.
#pragma once

#include "model/diagnostics.h"

// The tag that the field with this number must have; 0 if it is unknown.
uint64_t packet_field_tag(uint64_t number);
// What to count a field as, or NULL if the reader takes from it all that matters.
const struct diagnostic *skipped_packet_field(uint64_t tag);
