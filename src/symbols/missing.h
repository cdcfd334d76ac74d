// missing.h: the one note about modules whose lack of symbols has left something without a name.
#pragma once

#include "symbols/modules.h"

// A zeroed one is empty.
struct missing_symbols {
    struct map noted; // by hashes of the path and the build id
    // Since the last note.
    struct buffer names;
    uint64_t count;
    unsigned cures;
};

// Passes over a module that has its symbols, and one that has been added before.
void missing_symbols_add(struct missing_symbols *missing, const struct module *module);
void missing_symbols_report(struct missing_symbols *missing, struct diagnostics *diagnostics);
void missing_symbols_forget(struct missing_symbols *missing);
void missing_symbols_deinit(struct missing_symbols *missing);
