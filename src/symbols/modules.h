// modules.h: finds the ELF files behind a trace's mappings, and keeps them open.
//
// Nothing here refers to a catalog after a call has returned, so modules serve several traces
// in turn. Like the catalog, they are for one thread at a time.
#pragma once

#include <elfutils/libdw.h>

#include "base/buffer.h"
#include "base/stamps.h"
#include "model/catalog.h"
#include "symbols/stand_ins.h"

// A program or a library, with its separate debug file if there is one.
struct module;

// A zeroed one looks only in the usual places.
struct modules {
    VEC(char *) folders;            // from --symbols; the strings are borrowed
    bool is_recorded_here;          // so the kernel and the files are this machine's
    struct stamps *lookups;         // if set, it gets each path that is tried
    const stand_in_list *stand_ins; // or NULL; it may grow
    struct module_cache *cache;
};

// NULL if no file is known to be the right one. The mapping is one of the catalog's.
struct module *modules_find(struct modules *modules, const struct catalog *catalog,
                            const struct mapping *mapping);
// What to add to the `rel_pc` of a frame in that mapping, to get the address that DWARF goes by.
uint64_t module_bias(struct module *module, const struct mapping *mapping);
// The rules for unwinding at such an address, from .eh_frame or .debug_frame. NULL if there are
// none; otherwise the caller frees them.
Dwarf_Frame *module_frame_rules(struct module *module, uint64_t address);
// Whether such an address is in the section of that name.
bool module_section_has(const struct module *module, const char *name, uint64_t address);
// Adds what decides where they are looked for, besides `folders`.
void modules_describe_search(struct buffer *out);
// At a sweep: closes the modules that no marked mapping has, but for those that were used last.
void modules_forget(struct modules *modules, const struct marks *marks);
void modules_deinit(struct modules *modules);
