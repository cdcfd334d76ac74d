// dwarf_index.h: the functions and source lines at an address, from DWARF.
//
// libdw's own searches need .debug_aranges, which Clang leaves out, and walk a unit for each
// address. Here a unit is walked once, when an address first falls into it.
#pragma once

#include <elfutils/libdw.h>

#include "base/stamps.h"
#include "symbols/elf_file.h"
#include "symbols/ranges.h"

// The strings last as long as the DWARF, and any may be NULL.
struct source_place {
    const char *function;      // as the linker knows it, if the DWARF says
    const char *folder, *file; // a relative `file` is from `folder`
    uint32_t line;
};

typedef VEC(struct source_place) source_places;

struct dwarf_index;

// Functions that start outside `code` are those that the linker has dropped. All is borrowed.
// `lookups` is as in struct modules.
struct dwarf_index *dwarf_index_open(Dwarf *dwarf, const struct elf_file *file,
                                     const struct ranges *code, struct stamps *lookups);
// Adds the places, from the innermost inlined function outward.
void dwarf_index_find(struct dwarf_index *index, uint64_t address, source_places *places);
void dwarf_index_close(struct dwarf_index *index);
