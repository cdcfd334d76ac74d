// recognize.h: tells packets from other bytes by their shape, since they have no magic number.
// PB_PADDING bytes must follow the text.
#pragma once

#include "base/base.h"

#define MAX_PACKET_SIZE (64 * MIB)

// Whether a file that starts like this is a trace, perhaps a damaged one.
bool starts_like_trace(struct text head);
// Whether reading can go on here after damage. It takes a bounded time.
bool starts_with_packets(struct text bytes);
