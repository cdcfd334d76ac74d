// demangle.h: from a linker's name for a function to a person's.
#pragma once

#include "base/buffer.h"

#define PLT_MARK "@plt"

// Whether it looks like a name that C++ or Rust has encoded.
bool is_mangled(const char *symbol);
// Leaves out parameters, the return type, Rust's hashes, a symbol's version, and the endings that
// compilers give to a function's parts and copies. A PLT_MARK stays.
void demangle(struct buffer *out, const char *symbol);
