// text.h: the kernel's trace as text, in any of the files that carry it (docs/ftrace.md).
#pragma once

#include "model/stream.h"

extern const struct format FTRACE_TEXT_FORMAT;
