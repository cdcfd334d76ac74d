// sqlite_wasm.h: SQLite for browsers, from its makers' package on npm, for single files to carry.
#pragma once

#include "base/base.h"

// Both are empty if the build lacked the package.
struct sqlite_wasm {
    struct text script, binary;
};

struct sqlite_wasm sqlite_wasm(void);
