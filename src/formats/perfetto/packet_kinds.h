// packet_kinds.h: all the fields that a TracePacket can have, whether weft reads them or not.
#pragma once

#include "model/diagnostics.h"

// The tag that the field with this number must have; 0 if it is unknown.
uint64_t packet_field_tag(uint64_t number);
// Of a kind of packet that weft knows and does not model; NULL for any other.
const char *packet_kind_name(uint64_t number);
bool packet_has_known_kind(struct text packet);
// Whether a field is content that weft does not model, and passes on. A packet has one kind, so
// beside a known one an unknown field is only something more about it.
bool is_passed_on(uint64_t tag, bool has_known_kind);
// What to count any other field as, or NULL if the reader takes from it all that matters.
const struct diagnostic *skipped_packet_field(uint64_t tag);
