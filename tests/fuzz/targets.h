// targets.h: one function for each parser, which takes any bytes. It fails only by a crash.
#pragma once

#include "base/base.h"

typedef void fuzz_target(struct text input);

// Exits if there is none of that name.
fuzz_target *fuzz_target_named(const char *name);
