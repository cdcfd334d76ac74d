// protobuf.h: the constants of protobuf's wire format, for protobuf_in.h and protobuf_out.h.
#pragma once

enum wire_type { WIRE_VARINT = 0, WIRE_FIXED64 = 1, WIRE_BYTES = 2, WIRE_FIXED32 = 5 };
enum { WIRE_TYPE_BITS = 3, MAX_VARINT_SIZE = 10 };

// The tag that starts a field.
#define PB_TAG(number, type) ((number) << WIRE_TYPE_BITS | (type))
#define PB_VARINT(number) PB_TAG(number, WIRE_VARINT)
#define PB_FIXED64(number) PB_TAG(number, WIRE_FIXED64)
#define PB_BYTES(number) PB_TAG(number, WIRE_BYTES)
