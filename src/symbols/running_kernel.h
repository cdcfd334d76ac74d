// running_kernel.h: what tells this kernel, as it is loaded now, from others.
#pragma once

#include "base/buffer.h"

// Adds nothing if it is not known.
void running_kernel_build_id(struct buffer *out);
// The address of _text, which differs from boot to boot; 0 if it is hidden.
uint64_t running_kernel_text(void);
