// ctf.h: the Common Trace Format, versions 1.8 and 2.
#pragma once

#include "model/stream.h"

#define CTF_MAGIC UINT32_C(0xc1fc1fc1)

extern const struct format CTF_FORMAT;
