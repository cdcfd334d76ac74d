// system_trace.h: the member `systemTraceEvents`, a string of any length with the kernel's trace as
// text. It becomes the embedded input of the read request.
#pragma once

#include "base/input.h"

#define JSON_SYSTEM_MEMBER "systemTraceEvents"

// Takes the string as the file has it, quotes included, in parts of any size. `waiting` keeps what
// cannot be decoded yet.
void json_add_system_text(struct buffer *waiting, struct text part, bool is_last, struct input *to);
