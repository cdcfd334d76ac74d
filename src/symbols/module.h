// module.h: the inside of a module, for the files of this folder.
#pragma once

#include "symbols/modules.h"
#include "symbols/search.h"

struct segment {
    uint64_t address, offset, size, alignment;
};

struct module {
    struct module_files files;
    VEC(struct segment) code;
    // The rest is made on first use.
    bool has_opened_dwarf, has_opened_eh_frame;
    Dwarf *dwarf, *shared_dwarf;
    Dwarf_CFI *eh_frame;
};
